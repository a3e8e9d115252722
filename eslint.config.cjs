const { configs } = require("@eslint/js");
const { browser } = require("globals");

const MARKUP = /^(innerHTML|outerHTML|insertAdjacentHTML)$/;

module.exports = [
  configs.recommended,
  {
    languageOptions: { sourceType: "module", globals: browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-syntax": ["error", { selector: `Identifier[name=${MARKUP}]`, message: "Outside text must stay text." }],
    },
  },
];
