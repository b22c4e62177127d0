// What viz/answers/chat.py sends.

interface ChatSizes {
  layers: number;
  heads: number;
  kvHeads: number;
  width: number;
}
interface ChatFacts {
  /** The prompt and then the reply. */
  tokens: Token[];
  prompt: number;
  /** Whether the message was too long, and only its start was read. */
  cut: boolean;
  /** For each position: its likeliest next tokens, and the probability of the real one. */
  expected: Candidate[][];
  actual: number[];
  choice: { position: number; labels: string[] };
  place: { layer: number; head: number; query: number; key: number; scale: number };
  sizes: ChatSizes;
  opened: number[];
  lengths: Record<"input" | "attended" | "fed" | "output", number[]>;
  guesses: Candidate[];
  sink: { shares: number[]; even: number; value: number };
  arrays: Record<string, Matrix>;
}
interface CopyingFacts {
  tokens: Token[];
  best: Record<"previous" | "induction", HeadScore>;
  counts: number[];
  /** By the sort of head that is off, their count, and the position. */
  without: Record<"previous" | "induction" | "others", number[][]>;
  arrays: Record<string, Matrix>;
}
