// Everything wrong with the lesson's step on screen, as a list of sentences.
() => {
  const [stage, prose, lesson] = [".stage-area", ".prose", ".lesson"].map((selector) =>
    document.querySelector(selector),
  );
  const onPhone = innerWidth < 600; // there the page scrolls down, and nothing else may
  const faults = [];
  const describe = (element) => `<${element.className}> ${element.textContent.slice(0, 30)}`;

  function isInView(element) {
    const box = element.getBoundingClientRect();
    const within = ({ left, right, top, bottom }) =>
      box.left >= left - 1 &&
      box.right <= right + 1 &&
      box.top >= top - 3 &&
      box.bottom <= bottom + 3;
    const screen = { left: 0, right: innerWidth, top: 0, bottom: innerHeight };
    if (onPhone) Object.assign(screen, { top: -Infinity, bottom: Infinity });
    for (let each = element.parentElement; lesson.contains(each); each = each.parentElement) {
      const clips = getComputedStyle(each).overflow !== "visible";
      if (clips && !within(each.getBoundingClientRect())) return false;
    }
    return box.width > 0 && element.checkVisibility({ visibilityProperty: true }) && within(screen);
  }

  for (const slot of prose.querySelectorAll("[data-fact]")) {
    const name = slot.dataset.fact;
    const marks = [...stage.querySelectorAll(`.named[data-shows="${name}"]`)];
    if (!slot.textContent.trim()) faults.push(`${name} is empty`);
    if (!marks.some((mark) => mark.textContent === slot.textContent && isInView(mark))) {
      faults.push(`the text's ${name}, ${slot.textContent}, is not in view in the picture`);
    }
  }

  // The player follows its newest token by scrolling, and an excerpt ends in "…".
  const mayScroll = ".player *, .excerpt, .js-plotly-plot *, select, input, svg, svg *";
  for (const element of [stage, prose, ...stage.querySelectorAll("*")]) {
    const cut =
      element.scrollHeight > element.clientHeight + 1 ||
      element.scrollWidth > element.clientWidth + 1;
    if (cut && !element.matches(mayScroll) && getComputedStyle(element).overflow !== "visible") {
      faults.push(`cut off: ${describe(element)}`);
    }
  }
  for (const element of stage.querySelectorAll("td, th, .numbers")) {
    if (element.scrollWidth > element.clientWidth + 1 && element.clientWidth) {
      faults.push(`runs into its neighbour: ${describe(element)}`);
    }
  }
  for (const element of stage.querySelectorAll(".numbers, .strip, .edge text, .panel")) {
    if (!isInView(element)) faults.push(`hidden: ${element.textContent || element.className}`);
  }
  if (lesson.scrollWidth > innerWidth) faults.push("the page is wider than the screen");
  if (!onPhone && !isInView(lesson.querySelector(".map"))) faults.push("the map is out of view");

  const task = prose.querySelector("blockquote");
  if (task && task.textContent.length < task.querySelector("strong").textContent.length + 6) {
    faults.push("there is nothing to try");
  }
  for (const junk of ["NaN", "undefined", "[object", "{{", "**"]) {
    if (lesson.textContent.includes(junk)) faults.push(`says ${junk}`);
  }
  for (const error of document.querySelectorAll(".notice.error")) faults.push(error.textContent);
  return [...new Set(faults)].map((fault) => `${stage.dataset.scene}: ${fault}`);
};
