// The shapes that viz/answers/lesson.py sends.

interface LessonStep {
  scene: string;
  title: string;
  html: string;
  answer: string;
}
interface Chapter {
  title: string;
  steps: LessonStep[];
}
type Scenes = Record<string, (scene: Scene) => Promise<void>>;

interface Anatomy {
  ours: Record<string, number>;
  paper: Record<string, number>;
  /** For each source token: labels and cosines, nearest first. */
  neighbours: [string, number][][];
  openings: Record<string, HeadId & { token: number }>;
  received: Record<Kind, { shares: number[]; lengths: number[] }>;
  /** For each step, the logit of each of its candidates. */
  logits: number[][];
}
interface Demos {
  model: string;
  /** Part two's model, and the phrase that it copies. */
  chat: string;
  phrase: string;
  short: string;
  tired: string;
  wide: string;
}
interface Excerpt {
  path: string;
  name: string;
  lines: { number: number; parts: [string, string][]; lit: boolean }[];
}
