// Written by `make types` from the Python models: change those, not this file.

import type { FieldCamera, Picture, PictureShape, ViewOffsets } from "../../fields/player/page/headers.d.ts";

export type Cast = {
  type: "cast";
  settings: Settings;
};

/**
 * A preset's look ("" for the default), or a camera that frames the scene from a side.
 */
export type Choose = {
  type: "preset" | "side";
  settings: Settings;
  name: string;
};

export type ChosenCamera = {
  type: "chosen";
  camera: Pose;
};

export type ChosenLook = {
  type: "chosen";
  look: LookTable;
};

/**
 * Keeps the side that `normal` points to, as VTK does. `point` is on the plane, in RAS mm.
 */
export type ClipPlane = {
  point: number[];
  normal: number[];
};

export type Done = {
  type: "done";
  text: string;
};

export type Export = {
  label: string;
  format: string;
  suffix: string;
  needs: "display" | "calibration" | null;
};

export type Histogram = {
  low: number;
  high: number;
  counts: number[];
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

/**
 * For showing lengths, which are all sent in mm.
 */
export type LengthUnit = {
  name: string;
  mm: number;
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
 * The answer to the request `id`: a draft, or else `checked`. `estimated_psnr` is in dB, from true pixels.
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
  id: number;
  mode: "parallax" | "grid" | "stereo" | "anaglyph" | "quilt" | "panel" | "split" | "error" | "depth" | "disparity" | "epipolar";
  checked: boolean;
  focus: number;
  background: number[];
  caption: string;
  legend: Legend | null;
  method: string;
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

export type Open = {
  type: "open";
};

/**
 * The volume and the choices on offer. `initial` are the recipe's settings, and `settings` those last shown.
 */
export type Opened = {
  type: "opened";
  name: string;
  shape: number[];
  spacing: number[];
  anatomical: boolean;
  unit: LengthUnit;
  bounds: number[][];
  histogram: Histogram;
  frames: number;
  presets: string[];
  methods: ("auto" | "layers" | "direct" | "reference" | "warp" | "learned")[];
  heuristics: ("MeanDepth" | "OneDepth" | "TwoDepthFar" | "TwoDepthClose" | "IsoDepth" | "FirstDepth")[];
  warps: Warps;
  displays: string[];
  exports: Record<string, Export>;
  initial: Settings;
  settings: Settings;
  panel: PanelSize | null;
  default_lighting: LightingTable;
};

export type PanelSize = {
  width: number;
  height: number;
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

/**
 * `request` is the type of the request that failed, if it could be read, and `id` is its id, if it had one.
 */
export type Problem = {
  type: "problem";
  text: string;
  request: string | null;
  id: number | null;
};

export type Reply = Opened | LiveField | Picture | Waiting | ChosenLook | ChosenCamera | Done | Problem;

export type Request = Open | Show | Choose | Save | Cast;

export type Save = {
  type: "save";
  settings: Settings;
  name: string;
};

/**
 * Named as in a recipe, but for `view_angle`: the degrees between neighbouring views of a grid.
 */
export type Settings = {
  background: number[];
  clip: ClipPlane[];
  crop: number[][] | null;
  focus: number;
  depthiness: number | null;
  method: "auto" | "layers" | "direct" | "reference" | "warp" | "learned";
  warp: Warp;
  camera: Pose;
  look: LookTable;
  frame: number;
  grid: number[];
  size: number[];
  view_angle: number;
  display: string | null;
};

/**
 * `view` is the row and column that is compared, and `point` is where the pointer is in the picture.
 */
export type Show = {
  type: "show";
  id: number;
  settings: Settings;
  mode: "parallax" | "grid" | "stereo" | "anaglyph" | "quilt" | "panel" | "split" | "error" | "depth" | "disparity" | "epipolar";
  view: number[];
  point: number[];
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
