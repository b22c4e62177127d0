// What the Streamlit side sends (viz/pages/page.py), and what the frame asks of it.

interface About {
  name: string;
  takes_pairs: boolean;
  chats: boolean;
  labels: string[];
  languages: string[];
  usual_languages: [string, string] | null;
  example_pair: string;
  vocabulary: string;
}

interface ModelRequest {
  chat?: boolean;
  history?: { role: string; content: string }[];
  languages?: string[] | null;
}

/** A model to offer in place of a weak one, and what it needs in front of the same text. */
interface Stronger {
  weak: string;
  model: string;
  prefix: string;
  usable: boolean;
}

interface Context {
  /** How a note begins when it says that the model is out of its depth. */
  doubt?: string;
  stronger?: Stronger;
}

/** Another page, model or text. */
interface Wish {
  page?: string;
  model?: string;
  text?: string;
  pair?: string;
  /** The same text, with the stronger model's prefix. */
  prefixed?: boolean;
}

interface FrameData extends Omit<Context, "text" | "pair"> {
  about: About;
  stronger: Stronger;
  /** Changes when the server has lost this tab's session. */
  session: string;
  /** The picker's model. The lesson may show another. */
  chosen: string;
  /** For the owner alone: the name or folder that opens it. */
  source: string;
  /** The number of the last wish that was dealt with. */
  answered: number;
  /** Why `chosen` is not the model that was asked for, or "". */
  substitution: string;
}
