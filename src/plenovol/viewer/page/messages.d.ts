// Written by `make types` from the Python models: change those, not this file.

import type { FieldCamera, LengthUnit, Picture, PictureShape, ViewOffsets } from "../../fields/player/page/headers.d.ts";

export type Answer = Opened | Restyled | Framed | Picked | Recorded | Refusals | Saved | Casting | Problem;

/**
 * These settings as a keyframe.
 */
export type AskKeyframe = {
  id: number;
  settings: Settings;
  type: "keyframe";
  time: number;
};

export type AskRefusals = {
  id: number;
  settings: Settings;
  type: "refusals";
};

export type Cast = {
  id: number;
  settings: Settings;
  type: "cast";
};

export type Casting = {
  to: number | null;
  type: "cast";
  text: string;
};

/**
 * Keeps the side that `normal` points to, as VTK does. `point` is on the plane, in RAS mm.
 */
export type ClipPlane = {
  point: number[];
  normal: number[];
};

/**
 * With a `mode`, it has that mode's cameras. `through_lens` says that it is seen through the page's aperture.
 *
 * One with a `motion` is a video of one view, or of quilts if the cameras are a display's.
 */
export type Export = {
  label: string;
  format: string;
  suffix: string;
  mode: "parallax" | "grid" | "stereo" | "anaglyph" | "quilt" | "panel" | "split" | "error" | "depth" | "disparity" | "epipolar" | null;
  through_lens: boolean;
  motion: "keyframes" | "turntable" | "time_series" | null;
};

export type Framed = {
  to: number | null;
  type: "side";
  camera: Pose;
};

export type Greys = {
  window: number;
  level: number;
};

export type Histogram = {
  low: number;
  high: number;
  counts: number[];
};

/**
 * `colors` are #rrggbb.
 */
export type LabelList = {
  numbers: number[];
  names: string[];
  colors: string[];
};

/**
 * With no `color`, a label has the file's.
 */
export type LabelLook = {
  shown: boolean;
  opacity: number;
  color: number[] | null;
};

/**
 * `each` is by number, and `rest` is for all others.
 */
export type LabelLooks = {
  rest: LabelLook;
  each: Record<string, LabelLook>;
};

/**
 * The scan, a channel or an overlay. The first layer's look has the scene's lighting and projection.
 *
 * `window` is the two values between which the look turns solid. `preset`, `colormap`, `windowed` and `projection`
 * are what the user chose, for choosing again. `other_projection` is the look before the projection was changed.
 */
export type Layer = {
  look: LookTable;
  shown: boolean;
  opacity: number;
  window: number[];
  preset: string;
  colormap: string | null;
  windowed: boolean;
  projection: "composite" | "maximum" | null;
  other_projection: LookTable | null;
};

/**
 * `blank_presets` would show nothing of it.
 */
export type LayerFacts = {
  name: string;
  blank_presets: string[];
  histogram: Histogram;
};

/**
 * `colours` run evenly from `low` to `high`.
 */
export type Legend = {
  colours: number[][];
  low: number;
  high: number;
  unit: string;
};

export type LightingTable = {
  ambient: number;
  diffuse: number;
  specular: number;
  shininess: number;
  direction: number[];
  occlusion: number;
};

/**
 * A draft, or else `checked`. Its cameras converge on `focus`. `estimated_psnr` is in dB, from true pixels.
 */
export type LiveField = {
  type: "field";
  rows: number;
  columns: number;
  size: number[];
  centre: number[];
  offsets: ViewOffsets;
  camera: FieldCamera | null;
  pictures: PictureShape;
  to: number;
  mode: "parallax" | "grid" | "stereo" | "anaglyph" | "quilt" | "panel" | "split" | "error" | "depth" | "disparity" | "epipolar";
  checked: boolean;
  focus: number;
  background: number[];
  caption: string;
  legend: Legend | null;
  method: string;
  heuristic: string | null;
  display: string | null;
  times: Record<string, number>;
  estimated_psnr: number | "exact" | null;
};

/**
 * Holds a look exactly. TOML has no null, so unlit is `lighting = false`: dump with `exclude_none`.
 */
export type LookTable = {
  projection: "composite" | "maximum";
  unit_distance: number;
  points: number[][];
  gradient_opacity: number[][] | null;
  lighting: LightingTable | false;
};

/**
 * A keyframe. `rest` has its other keys, as in a recipe.
 */
export type Moment = {
  time: number;
  camera: Pose | null;
  rest: Record<string, unknown>;
};

/**
 * With no `series`, the one that the viewer was started with.
 */
export type Open = {
  type: "open";
  id: number;
  series: number | null;
};

/**
 * The volume and the choices on offer. Settings that were made for one `scene` suit only that.
 *
 * `scan_drawn` is false where the volume is itself the labels. `usual_display` is that of a quilt, unless one is
 * chosen. The payload is the calibration's phases, if there is a `panel`: see `Calibration.phases`.
 */
export type Opened = {
  to: number | null;
  type: "open";
  scene: string;
  name: string;
  series: number | null;
  series_choices: ((number | null | string)[])[];
  shape: number[];
  spacing: number[];
  anatomical: boolean;
  unit: LengthUnit;
  bounds: number[][];
  frames: number;
  scan_drawn: boolean;
  layers: LayerFacts[];
  labels: LabelList | null;
  cut_greys: Greys;
  may_have_table: boolean;
  presets: string[];
  colormaps: string[];
  methods: ("auto" | "layers" | "direct" | "reference" | "warp" | "learned")[];
  heuristics: ("MeanDepth" | "OneDepth" | "TwoDepthFar" | "TwoDepthClose" | "IsoDepth" | "FirstDepth")[];
  warps: Warps;
  grids: number[][];
  sizes: number[][];
  displays: string[];
  usual_display: string;
  exports: Record<string, Export>;
  initial: Settings;
  panel: PanelSize | null;
  default_lighting: LightingTable;
};

export type PanelSize = {
  width: number;
  height: number;
};

/**
 * What is seen at a `point` of the picture by an `eye`, which is right of the camera and below it, in baselines.
 */
export type Pick = {
  id: number;
  settings: Settings;
  type: "pick";
  point: number[];
  eye: number[];
};

/**
 * The `focus` that makes it sharp, and the number of its `label`.
 */
export type Picked = {
  to: number | null;
  type: "pick";
  focus: number | null;
  label: number | null;
};

/**
 * The camera of a grid. A display's is made from it.
 */
export type Pose = {
  position: number[];
  target: number[];
  up: number[];
  fov: number;
};

export type Problem = {
  to: number | null;
  type: "problem";
  text: string;
};

export type Recorded = {
  to: number | null;
  type: "keyframe";
  keyframe: Moment;
};

/**
 * Why each choice that would be refused would be, by keys such as "method:learned" and "grid:12x12".
 */
export type Refusals = {
  to: number | null;
  type: "refusals";
  reasons: Record<string, string>;
};

export type Reply = Opened | Restyled | Framed | Picked | Recorded | Refusals | Saved | Casting | Problem | LiveField | Picture | Waiting;

export type Request = Open | Show | Restyle | Side | Pick | AskKeyframe | AskRefusals | Save | Cast;

/**
 * A preset or a colour map for one layer, or a projection for all.
 */
export type Restyle = {
  id: number;
  settings: Settings;
  type: "restyle";
  layer: number;
  preset: string | null;
  colormap: string | null;
  projection: "composite" | "maximum" | null;
};

export type Restyled = {
  to: number | null;
  type: "restyle";
  layers: Layer[];
};

export type Save = {
  id: number;
  settings: Settings;
  type: "save";
  name: string;
};

export type Saved = {
  to: number | null;
  type: "save";
  text: string;
  path: string;
};

/**
 * Named as in a recipe where it has the name.
 *
 * `view_angle` is the degrees between neighbouring views of a grid. `own_lighting` says that presets must leave
 * the lighting alone.
 */
export type Settings = {
  background: number[];
  clip: ClipPlane[];
  crop: number[][] | null;
  focus: number;
  depthiness: number | null;
  method: "auto" | "layers" | "direct" | "reference" | "warp" | "learned";
  warp: Warp;
  keep_table: boolean;
  spare_labels: boolean;
  caption: string;
  scale_bar: boolean;
  color_bar: boolean;
  legend: boolean;
  orientation_marker: boolean;
  series: number | null;
  frame: number;
  layers: Layer[];
  labels: LabelLooks;
  cutaway: number[][] | null;
  grey_cuts: boolean;
  cut_window: number | null;
  cut_level: number | null;
  camera: Pose;
  grid: number[];
  size: number[];
  view_angle: number;
  display: string | null;
  mode: "parallax" | "grid" | "stereo" | "anaglyph" | "quilt" | "panel" | "split" | "error" | "depth" | "disparity" | "epipolar";
  aperture: number;
  own_lighting: boolean;
  keyframes: Moment[];
};

/**
 * `view` is the row and column that is compared, and `point` is where the pointer is in the picture.
 *
 * With a `time`, in seconds, it shows that moment of the keyframes.
 */
export type Show = {
  id: number;
  settings: Settings;
  type: "show";
  view: number[] | null;
  point: number[];
  time: number | null;
};

/**
 * A camera that frames the scene from this side.
 */
export type Side = {
  id: number;
  settings: Settings;
  type: "side";
  name: string;
};

/**
 * Why the next field will be slow to come.
 */
export type Waiting = {
  type: "waiting";
  text: string;
};

/**
 * How `method="warp"` finds depth and moves pixels. The defaults are the best; `paper()` is the paper's.
 *
 * `low` and `high` replace the heuristic's opacity thresholds (OneDepth and FirstDepth have only `high`).
 * `iso` is IsoDepth's value, by default 80/255 of the way up the volume's range.
 * Pixels with no depth take their nearest neighbour's if `spread` is set, and otherwise lie `far` mm away:
 * by default, at the volume's far corner.
 */
export type Warp = {
  heuristic: "MeanDepth" | "OneDepth" | "TwoDepthFar" | "TwoDepthClose" | "IsoDepth" | "FirstDepth";
  low: number | null;
  high: number | null;
  iso: number | null;
  mapping: "projected" | "backward" | "forward";
  spread: boolean;
  far: number | null;
  interpolation: "bilinear" | "nearest";
  border: "stretch" | "black";
};

export type Warps = {
  default: Warp;
  paper: Warp;
};
