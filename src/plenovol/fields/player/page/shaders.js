export const COVER = `#version 300 es
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);
}`;

const PREAMBLE = `#version 300 es
precision highp float;
precision highp int;
uniform highp sampler2DArray views;
out vec4 colour;`;

// The weighted mean of shifted views. Near the border only some views see a point, and the mean is over those.
export const BLEND = `${PREAMBLE}
uniform highp sampler2D taps;  // shift in x and y, view, weight
uniform vec3 background;

void main() {
  vec2 size = vec2(textureSize(views, 0).xy);
  vec2 pixel = vec2(gl_FragCoord.x, size.y - gl_FragCoord.y);
  vec4 sum = 1e-6 * vec4(background, 1);
  for (int index = textureSize(taps, 0).x - 1; index >= 0; index--) {
    vec4 tap = texelFetch(taps, ivec2(index, 0), 0);
    vec2 source = pixel + tap.xy;
    vec2 inside = clamp(min(source, size - source) + 0.5, 0.0, 1.0);
    sum += tap.w * inside.x * inside.y * vec4(textureLod(views, vec3(source / size, tap.z), 0.0).rgb, 1);
  }
  colour = vec4(sum.rgb / sum.a, 1);
}`;

// Each subpixel of a lenticular panel from the view that it is seen in, as in kernels/interleave.py.
export const INTERLEAVE = `${PREAMBLE}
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
