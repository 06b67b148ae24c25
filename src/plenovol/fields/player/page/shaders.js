// One triangle that covers the canvas.
export const COVER = `#version 300 es
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);
}`;

export const PREAMBLE = `#version 300 es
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
