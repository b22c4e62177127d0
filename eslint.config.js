import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv/", "runs/", "site/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, Plotly: "readonly" } },
    rules: {
      curly: ["error", "multi-line"],
      "one-var": ["error", "never"],
      eqeqeq: "error",
      "prefer-const": "error",
      "no-shadow": "error",
    },
  },
  { files: ["tests/js/**"], languageOptions: { globals: globals.node } },
];
