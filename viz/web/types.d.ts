// The browser's own shapes, for JSDoc to name. What the server sends is in generated/types.d.ts.

declare const Plotly: any;

type Child = Node | string | number | null | undefined | false | Child[];
type Values = Record<string, string | number>;
type Trace = import("./core/trace.js").Trace;
type State = import("./core/store.js").State;
/** A page's own controls, without the "page." in front of their names. */
type Controls<Page extends string> = {
  [Name in keyof State as Name extends `${Page}.${infer Rest}` ? Rest : never]: State[Name];
};
type App = import("./shell.js").App;
type Scene = import("./lesson/scene.js").Scene;
type Scenes = Record<string, (scene: Scene) => Promise<void>>;
type ChatFacts = ChatHeader & { arrays: Record<string, Matrix> };

/** Row-major numbers. */
interface Matrix {
  rows: number;
  cols: number;
  data: Float32Array;
}
interface Answer<Header> {
  header: Header;
  arrays: Map<string, Matrix>;
}
/** One row or column of a picture: a token, or a word's tokens merged. */
interface Group {
  label: string;
  members: number[];
}
type HeadId = Omit<HeadScore, "score">;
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
  /** Draws each step out of sight, on a page whose steps make an animation. */
  frames?: () => AsyncIterable<Exportable>;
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

interface Context {
  page: string;
  model: string;
  text: string;
  pair: string;
  /** Absent in an exported file. */
  about?: About;
  models: string[];
  /** Where there is no server: the sentences for which the lesson's part two was recorded. */
  chatTexts?: string[];
  isSite?: boolean;
  owner: boolean;
  /** What `heedmap serve --model` would take, for a model that only the owner can open. */
  privateSource?: string;
  notes: string[];
  join: string[];
}

interface Server {
  ask<Q extends keyof Questions>(
    question: Q,
    args: Questions[Q]["takes"],
  ): Promise<Answer<Questions[Q]["gives"]>>;
  bytes<Q extends keyof FileQuestions>(question: Q, args: FileQuestions[Q]): Promise<ArrayBuffer>;
  /** Drop the cached answers to a question, so that it is asked again. */
  forget(question: keyof Questions): void;
  /** Stop waiting for any answer about this request. */
  abort(request: ModelRequest): void;
}
