// The native image of a Looking Glass, interleaved in the browser.
/** @import { Painter, Size, Views } from "../../fields/player/page/painter.js" */
import { FIRST_FREE_UNIT } from "../../fields/player/page/painter.js";
import { PREAMBLE } from "../../fields/player/page/shaders.js";

// Each subpixel of a lenticular panel from the view that it is seen in, as in kernels/interleave.py.
const INTERLEAVE = `${PREAMBLE}
uniform highp sampler2D across;  // phases of red, green and blue, by column and by row of the cell pattern
uniform highp sampler2D down;  // phases by row

vec3 texel(int x, int y, int view) {
  return texelFetch(views, ivec3(x, y, view), 0).rgb;
}

// The hardware's own interpolation has too few bits to match the library.
vec3 bilinear(vec2 point, int view) {
  ivec2 low = ivec2(point), high = min(low + 1, textureSize(views, 0).xy - 1);
  vec2 share = point - vec2(low);
  vec3 upper = mix(texel(low.x, low.y, view), texel(high.x, low.y, view), share.x);
  vec3 lower = mix(texel(low.x, high.y, view), texel(high.x, high.y, view), share.x);
  return mix(upper, lower, share.y);
}

void main() {
  ivec3 size = textureSize(views, 0);
  ivec2 cells = textureSize(across, 0), panel = ivec2(cells.x, textureSize(down, 0).x);
  ivec2 pixel = ivec2(gl_FragCoord.x, float(panel.y) - gl_FragCoord.y);
  vec2 point = clamp((vec2(pixel) + 0.5) * vec2(size.xy) / vec2(panel) - 0.5, vec2(0), vec2(size.xy - 1));
  vec3 phase = texelFetch(across, ivec2(pixel.x, pixel.y % cells.y), 0).rgb + texelFetch(down, ivec2(pixel.y, 0), 0).r;
  ivec3 view = min(ivec3(fract(phase) * float(size.z)), size.z - 1);
  colour = vec4(bilinear(point, view.r).r, bilinear(point, view.g).g, bilinear(point, view.b).b, 1);
}`;

/**
 * Returns the function that draws views as the panel's image.
 * @param {Painter} painter
 * @param {Size} panel
 * @param {Float32Array} phases the shader's `across`, then its `down`
 * @returns {(views: Views) => void}
 */
export function interleaver(painter, panel, phases) {
  const [across, down] = [FIRST_FREE_UNIT, FIRST_FREE_UNIT + 1];
  const program = painter.program(INTERLEAVE, { across, down });
  painter.setTable(across, 3, panel.width, phases.subarray(0, -panel.height));
  painter.setTable(down, 1, panel.height, phases.subarray(-panel.height));
  return (views) => painter.draw(program, views, panel);
}
