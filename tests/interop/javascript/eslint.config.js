import js from "@eslint/js";
import globals from "globals";

const PAGE = "src/wire/http/explorer/*.js";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: [PAGE], languageOptions: { globals: globals.nodeBuiltin } },
  { files: [PAGE], languageOptions: { globals: globals.browser } },
];
