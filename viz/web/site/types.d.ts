// What viz/site/build.py packs into the site's page.

/** A gzipped file beside the page. */
interface Part {
  path: string;
  size: number;
}

interface SiteData {
  pages: string[];
  /** The site opens on the first. */
  models: { about: About; title: string; otherScript: Context["otherScript"]; part: Part }[];
  runtime: Record<string, Part>;
  /** The source of worker.js, and the Python module that it runs. */
  worker: string;
  host: string;
  /** Those that the model in the browser can answer. */
  questions: string[];
  /** Recorded answers: those of the first picture in base64, and the rest as parts. */
  answers: [string, object, string][];
  recorded: [string, object, Part][];
  chatTexts: string[];
  doubt: string;
}
