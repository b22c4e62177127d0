// Where the page on screen breaks the three rules, as a list of sentences.
// 1. Every visible control is the top element at its centre, and the keys can reach it.
// 2. What is chosen or named is in view, and no token is cut short or on its side for no reason.
// 3. A token has one name, and printed sums add up.
() => {
  const faults = [];
  const isShown = (element) =>
    element.checkVisibility({ visibilityProperty: true }) && element.getClientRects().length > 0;
  const all = (selector) =>
    [...document.querySelectorAll(`:is(.heedmap, .heedmap-bar) :is(${selector})`)].filter(isShown);
  const name = (element) =>
    `<${element.tagName} ${element.getAttribute("class")}> ${element.ariaLabel ?? element.textContent.slice(0, 30)}`;
  const middle = (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  const onPhone = innerWidth < 600; // there the page scrolls down

  function isInView(element) {
    const [x, y] = middle(element);
    for (let box = element.parentElement; box.closest(".heedmap"); box = box.parentElement) {
      const { left, right, top, bottom } = box.getBoundingClientRect();
      const clips = getComputedStyle(box).overflow !== "visible";
      if (clips && (x < left || x > right || y < top || y > bottom)) return false;
    }
    return x > 0 && x < innerWidth && (onPhone || y < innerHeight);
  }

  for (const chosen of all('.lit, .lit-row, .lit-cell, .looked-at, [aria-pressed="true"]')) {
    if (!isInView(chosen)) faults.push(`chosen, and out of view: ${name(chosen)}`);
  }
  const labels = all(".picture :is(text, th, span, .vector-name)").filter(isInView);
  const bare = (text) => text.replace(/^·(?=.)/, "").replace(/\s+\(reads .*/, "");
  const named = all(".lead :is(.role-q, .role-k)").slice(-2); // Q K V draws the word that is read
  for (const token of named.map((each) => each.textContent.slice(1, -1))) {
    if (!labels.some((label) => bare(label.textContent) === bare(token))) {
      faults.push(`named, and not in view: ${token}`);
    }
  }
  for (const element of all(".page *")) {
    const isCut = element.scrollWidth > element.clientWidth + 1;
    if (isCut && getComputedStyle(element).textOverflow === "ellipsis") {
      faults.push(`cut short: ${name(element)}`);
    }
  }
  for (const text of all("svg text")) {
    if (/\p{L}…$/u.test(text.textContent)) faults.push(`cut short: ${text.textContent}`);
  }
  for (const plot of all(".js-plotly-plot")) {
    const ticks = [...plot.querySelectorAll(".xtick text")];
    if (!ticks.some((tick) => Math.abs(tick.getScreenCTM().b) > 0.1)) continue;
    const widest = Math.max(...ticks.map((tick) => tick.getComputedTextLength()));
    const room = plot.querySelector(".nsewdrag").getBoundingClientRect().width;
    if ((widest + 8) * plot.data[0].z[0].length < room) {
      faults.push("turned, with room to lie flat");
    }
  }

  const words = document.querySelector(".heedmap .page").innerText.replaceAll("−", "-");
  for (const [said, terms, total] of words.matchAll(
    /((?:-?[\d.]+ \+ )+-?[\d.]+) =\s*(-?\d[\d.]*\d)/g,
  )) {
    const sum = terms.split(" + ").reduce((sofar, term) => sofar + Number(term), 0);
    if (Math.abs(sum - total) > 1e-9) faults.push(`does not add up: ${said}`);
  }
  if (all(".page > *").some((each) => each.getBoundingClientRect().right > innerWidth + 1)) {
    faults.push("wider than the screen");
  }
  for (const error of all(".notice.error")) faults.push(error.textContent);

  const scrolled = [...document.querySelectorAll("*")].map((e) => [e, e.scrollTop, e.scrollLeft]);
  for (const control of all("button, select, input, textarea, a, summary, [role=button]")) {
    control.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const top = document.elementFromPoint(...middle(control));
    // A block of Flow holds smaller controls, and is pressed around them.
    const isNested = control instanceof SVGElement && top?.closest("[role=button]");
    if (!control.contains(top) && !isNested) {
      faults.push(`covered: ${name(control)}, by ${top && name(top)}`);
    }
    const hasArrows = control.closest(".thumbnails, .head-grid, svg"); // one of them takes the Tab
    if (control.tabIndex < 0 && !hasArrows) faults.push(`no key reaches ${name(control)}`);
  }
  for (const [element, top, left] of scrolled) {
    if (element.scrollTop !== top || element.scrollLeft !== left) element.scrollTo(left, top);
  }
  return [...new Set(faults)];
};
