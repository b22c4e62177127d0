// What the Streamlit side sends (viz/pages/page.py), and what the frame asks of it.

/** A model to offer in place of a weak one, and what it needs in front of the same text. */
interface Stronger {
  model: string;
  prefix: string;
}

interface Context {
  /** How a note begins when it says that the model is out of its depth. */
  doubt?: string;
  /** Offered when the model doubts its own output. */
  stronger?: Stronger | null;
  /** Offered for text that matches `pattern`. */
  otherScript?: { model: string; pattern: string; note: string; button: string } | null;
}

/** Another page, model or text. */
interface Destination {
  page?: string;
  model?: string;
  /** With a view, "" stands for the model's own example. */
  text?: string;
  pair?: string;
  /** It starts from the intact model, and what it replaces can be restored. */
  experiment?: boolean;
}

interface FrameData extends Omit<Context, "text" | "pair"> {
  about: About;
  /** Changes when the server has lost this tab's session. */
  session: string;
  /** The picker's model. The lesson may show another. */
  chosen: string;
  /** For the owner alone: the name or folder that opens it. */
  source: string;
  /** The server's refusal of a model that it does not have. */
  notOpen?: string;
  /** The number of the last navigation that was dealt with. */
  answered: number;
  /** Why `chosen` is not the model that was asked for, or "". */
  substitution: string;
}
