// Written by `make types` from the Python models: change those, not this file.

/**
 * `axes` are right, down and forward. `height` is that of the picture at the target, in mm.
 *
 * A point at an eye depth has the disparity `disparity_scale * (1 / depth - convergence)`.
 */
export type FieldCamera = {
  axes: number[][];
  distance: number;
  height: number;
  convergence: number;
  disparity_scale: number;
  anatomical: boolean;
  unit: LengthUnit;
};

/**
 * Its payload is the disparity map as float32, or empty. Its `pictures` follow, one a message, in any order.
 *
 * `size` is a view's width and height. `centre` is the row and column of the middle view.
 */
export type FieldHeader = {
  type: "field";
  rows: number;
  columns: number;
  size: number[];
  centre: number[];
  offsets: ViewOffsets;
  camera: FieldCamera | null;
  pictures: PictureShape;
};

/**
 * `focus_range` is the disparity of the farthest content and of the nearest. It opens with `aperture`.
 */
export type FinishedField = {
  type: "field";
  rows: number;
  columns: number;
  size: number[];
  centre: number[];
  offsets: ViewOffsets;
  camera: FieldCamera | null;
  pictures: PictureShape;
  focus_range: number[];
  aperture: number;
};

/**
 * For showing lengths, which are all sent in mm.
 */
export type LengthUnit = {
  name: string;
  mm: number;
};

/**
 * Its payload is a JPEG file, or rows of RGB bytes.
 */
export type Picture = {
  type: "picture";
  index: number;
  jpeg: boolean;
};

/**
 * `aspect` is a picture's width over its height on the screen, where its pixels need not be square.
 */
export type PictureShape = {
  count: number;
  width: number;
  height: number;
  aspect: number;
};

export type PlayerHeader = FieldHeader | FinishedField | Picture;

/**
 * Where each row and each column of views stands from the rig's camera, in baselines.
 */
export type ViewOffsets = {
  down: number[];
  across: number[];
};
