// The shapes that the server sends (viz/bundle.py, viz/pages/page.py), for JSDoc to name.

declare const Plotly: any;

type Kind = "encoder" | "decoder" | "cross";
type Child = Node | string | number | null | undefined | false | Child[];
type Values = Record<string, string | number>;
type Trace = import("./core/trace.js").Trace;
type State = import("./core/store.js").State;
type App = import("./shell.js").App;
type Scene = import("./lesson/scene.js").Scene;

/** Row-major numbers. */
interface Matrix {
  rows: number;
  cols: number;
  data: Float32Array;
}
interface Answer {
  header: any;
  arrays: Map<string, Matrix>;
}
interface Token {
  id: number;
  label: string;
  text: string;
  continues: boolean;
  special: boolean;
  /** A chat template wrote it. */
  template: boolean;
}
/** One row or column of a picture: a token, or a word's tokens merged. */
interface Group {
  label: string;
  members: number[];
}
interface Candidate {
  id: number;
  label: string;
  probability: number;
}
interface Step {
  position: number;
  chosen: Candidate;
  candidates: Candidate[];
  forced: boolean;
}
/** A fine-tuned model's class, entity or reply. */
interface Prediction {
  label: string;
  probability: number;
  text: string;
  span: [number, number] | null;
}
interface Branch {
  parent: number;
  label: string;
  log_probability: number;
  fate: string;
  winner: boolean;
}
interface HeadId {
  kind: Kind;
  layer: number;
  head: number;
}
interface HeadScore extends HeadId {
  score: number;
}
interface Choice {
  kind: Kind;
  layer: number;
  head: number | "mean";
}
interface Page {
  update(): Promise<void> | void;
  dispose?(): void;
  /** If so, the output, the notes and the sizes of the chosen model do not apply. */
  showsAnotherModel?(): boolean;
}

interface LayerInfo {
  heads: number;
  kvHeads: number;
  /** Null when only the weights are known. */
  scale: number | null;
  softCap: number | null;
  sinks: number[] | null;
  /** In a user's own network, the module that computed it. */
  module: string;
  /** Null when they are those of the kind's first layer. */
  tokens: { queries: Token[]; keys: Token[] } | null;
  /** The layers whose mask and bias this one shares. */
  mask: number;
  bias: number | null;
}

interface KindInfo {
  layers: number;
  /** The model's own layer numbers, which may have gaps. */
  numbers: number[];
  /** The most that any layer has. */
  heads: number;
  width: number;
  queries: Token[];
  keys: Token[];
  /** What each row reads, when rows are named after what they predict. */
  reads: Token[] | null;
  hasNorms: boolean;
  byLayer: Record<number, LayerInfo>;
  /** By pattern, layer number and head. */
  scores: Record<string, Record<number, number[]>>;
}

/** Numbers as rows for a spreadsheet. */
interface Sheet {
  /** What the file holds, in words. */
  holds: string;
  file: string;
  columns: string[];
  rows(): Iterable<(string | number)[]>;
}

/** What a page offers to Export. */
interface Exportable {
  picture: HTMLElement;
  title: string;
  /** How to read the picture. A file has it under the title. */
  caption?: string;
  sheet?: Sheet;
  /** The heads that are drawn, for a clean figure of them. */
  tables?: import("./views/attention.js").Table[];
  /** The choices that reopen this view, where the page had to settle them. */
  choices?: Partial<State>;
  /** Stops the player, on a page whose steps make an animation. */
  pause?: () => void;
}

/** One head's whole calculation. */
interface Head {
  q: Matrix;
  k: Matrix;
  v: Matrix;
  scale: number;
  bias: Matrix | null;
  mask: Matrix | null;
  /** c: each scaled score s becomes c · tanh(s / c). */
  softCap?: number | null;
  /** A learned score that joins each row's softmax, and has no value. */
  sink?: number | null;
  dots: Matrix;
  scores: Matrix;
  weights: Matrix;
  off?: boolean;
}

interface Switches {
  ablate?: [Kind, number, number][];
  block?: [Kind, number, number][];
  positions?: boolean;
  scaling?: boolean;
  causal?: boolean;
}

interface ModelRequest {
  text: string;
  pair?: string;
  target?: string | number[];
  carry_on?: boolean | null;
  search?: Record<string, string | number | null>;
  switches?: Switches;
}

interface InputInfo {
  tokens: Token[];
  scheme: string;
  segments: boolean;
}

interface TraceHeader {
  model: string;
  request: ModelRequest;
  output: string;
  notes: string[];
  answers: Prediction[];
  /** What cannot be shown truly, and why. */
  hidden: Partial<Record<"qkv" | "positions" | "value" | "lens", string>>;
  truncated: boolean;
  rounded: boolean;
  /** No single head was sent. */
  onlyMeans?: boolean;
  encoder: InputInfo | null;
  decoder: InputInfo | null;
  kinds: Record<Kind, KindInfo>;
  predicted: Token[];
  steps: Step[];
  beams: Branch[][];
  opening: HeadScore;
  patterns: Record<string, [string, string]>;
}

interface About {
  title: string;
  task: string;
  max_tokens: number;
  mask_token: string;
  examples: string[];
  teaches_lesson: boolean;
  refusals: Record<string, string>;
}

interface Context {
  page: string;
  model: string;
  text: string;
  pair: string;
  /** Absent in an exported file. */
  about?: About;
  models: string[];
  /** In an exported lesson: whether it holds part two. */
  hasChat?: boolean;
  owner: boolean;
  notes: string[];
  join: string[];
}

interface Server {
  ask(question: string, args: object): Promise<Answer>;
  bytes(question: string, args: object): Promise<ArrayBuffer>;
}
