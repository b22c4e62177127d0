# Publishes the static site on GitHub Pages. See docs/site.md.
name: Site

on:
  workflow_dispatch:
    inputs:
      part-two:
        description: Record part two of the lesson (downloads a 270 MB model)
        type: boolean
        default: true

permissions:
  contents: read
  pages: write
  id-token: write

concurrency: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install, with CPU-only torch
        run: |
          python3 -m venv .venv
          .venv/bin/pip install "$(grep ^torch== requirements.txt)" --index-url https://download.pytorch.org/whl/cpu
          make .venv/heedmap
      - if: inputs.part-two
        run: .venv/bin/python -c 'import heedmap; heedmap.load("SmolLM2-135M-Instruct")'
      - run: make site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v4
