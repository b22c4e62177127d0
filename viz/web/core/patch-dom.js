// Redrawing around a control that is in use.
//
// A control that leaves the page, even for an instant, loses its caret, its half-composed
// character, its drag or its click. So it stays, with the elements that hold it, and each of
// those takes on the attributes, listeners and other children of its redrawn twin.

const CONTROLS = "input, textarea, select, button, a, summary, label, [data-key]";
const FOCUSABLE = `${CONTROLS}, [tabindex]`;
const TYPED_IN = "textarea, input:not([type=checkbox], [type=radio], [type=range])";
const TAP_MS = 500; // a touch's click comes a little after the finger lifts

/** @type {WeakMap<Element, [string, EventListener][]>} */
const listeners = new WeakMap();
/** @type {WeakMap<Element, Element>} a twin that was left out -> the element that stayed */
const standIns = new WeakMap();
/** @type {WeakSet<EventTarget>} edited, and not yet committed */
const edited = new WeakSet();
/** @type {Element | null} */
let pressed = null;
// Tab commits a box, so a redraw can come while the focus is between two controls.
let tabbing = false;

if (globalThis.document) {
  let release = 0;
  /** @type {Record<string, (target: Element) => unknown>} */
  const watchers = {
    pointerdown: (target) => (clearTimeout(release), (pressed = target.closest(CONTROLS))),
    pointerup: () => (release = setTimeout(() => (pressed = null), TAP_MS)),
    pointercancel: () => (pressed = null),
    click: () => (pressed = null),
    focusin: () => (tabbing = false),
    keyup: () => (tabbing = false),
    input: (target) => edited.add(target),
    change: (target) => edited.delete(target),
  };
  for (const [type, watch] of Object.entries(watchers)) {
    addEventListener(type, ({ target }) => target instanceof Element && watch(target), true);
  }
  addEventListener("keydown", ({ key }) => (tabbing = key === "Tab"), true);
}

/**
 * Add a listener that passes to a stand-in. It must find its element as `event.currentTarget`.
 * @param {Element} element
 * @param {string} type
 * @param {EventListener} listener
 */
export function listen(element, type, listener) {
  element.addEventListener(type, listener);
  listeners.set(element, [...(listeners.get(element) ?? []), [type, listener]]);
}

/**
 * The element that is on the page for this one: itself, unless it was a twin.
 * @param {Element} element
 */
export const onPage = (element) => standIns.get(element) ?? element;

/** @param {Element} control */
const nameOf = (control) =>
  control.getAttribute("data-key") ?? control.getAttribute("aria-label") ?? control.textContent;

/**
 * The control among `fresh` that has this one's name, and its place among namesakes.
 * @param {Element} control
 * @param {Element} parent
 * @param {(Node | string)[]} fresh
 */
export function twinOf(control, parent, fresh) {
  const name = nameOf(control);
  const namesakes = (/** @type {(Node | string)[]} */ roots) =>
    roots
      .flatMap((root) =>
        root instanceof Element ? [root, ...root.querySelectorAll(FOCUSABLE)] : [],
      )
      .filter((each) => each.tagName === control.tagName && nameOf(each) === name);
  const found = namesakes(fresh);
  if (found.includes(control)) return control;
  return found.at(namesakes([...parent.children]).indexOf(control)) ?? null;
}

/** @param {Element} parent */
function controlsInUse(parent) {
  const active = document.activeElement;
  const isOpen = CSS.supports("selector(:open)") && active?.matches("select:open");
  const isBetween = tabbing && active === document.body;
  const tabbedTo = isBetween ? parent.querySelectorAll("input, textarea, select, button") : [];
  return [pressed, isOpen || active?.matches(TYPED_IN) ? active : null, ...tabbedTo].filter(
    /** @returns {control is Element} */
    (control) => !!control && control !== parent && parent.contains(control),
  );
}

/**
 * Pair each control in use, and each element that holds it, with its twin.
 * @param {Element} parent
 * @param {(Node | string)[]} fresh
 */
function pairs(parent, fresh) {
  /** @type {Map<Node | string, Element>} */
  const stays = new Map();
  for (const control of controlsInUse(parent)) {
    /** @type {[Element, Element][]} */
    const chain = [];
    /** @type {Element | null} */
    let old = control;
    let twin = twinOf(control, parent, fresh);
    while (old && old !== parent && twin?.tagName === old.tagName) {
      chain.push([twin, old]);
      [old, twin] = [old.parentElement, twin.parentElement];
    }
    const isAlike = old === parent && fresh.includes(chain[chain.length - 1][0]);
    if (isAlike) for (const [each, kept] of chain) stays.set(each, kept);
  }
  return stays;
}

/**
 * @param {Element} old
 * @param {Element} twin
 * @param {Map<Node | string, Element>} stays
 */
function takeOn(old, twin, stays) {
  standIns.set(twin, old);
  for (const [type, listener] of listeners.get(old) ?? []) old.removeEventListener(type, listener);
  listeners.delete(old);
  for (const [type, listener] of listeners.get(twin) ?? []) listen(old, type, listener);

  const [box, drawn] = /** @type {HTMLInputElement[]} */ ([old, twin]);
  const hasNewValue = old.matches("input, textarea") && box.defaultValue !== drawn.defaultValue;
  for (const name of old.getAttributeNames()) {
    if (!twin.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of twin.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (hasNewValue && !edited.has(old) && box.value !== drawn.value) box.value = drawn.value;
  if (old.matches("[type=checkbox]")) box.checked = drawn.checked;
  // New children would close an open menu, move a caret, or take a press from under the pointer.
  const isWhole =
    old.matches("select, textarea, button, a, summary") &&
    old.innerHTML === twin.innerHTML &&
    !old.querySelector("canvas");
  if (!isWhole) arrange(old, [...twin.childNodes], stays);
}

/**
 * @param {Element} parent
 * @param {(Node | string)[]} fresh
 * @param {Map<Node | string, Element>} stays
 */
function arrange(parent, fresh, stays) {
  const children = fresh.map((node) => stays.get(node) ?? node);
  const staying = new Set(/** @type {unknown[]} */ ([...stays.values()]));
  for (const child of [...parent.childNodes]) if (!staying.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else if (next) next.before(child);
    else parent.append(child);
  }
  for (const twin of fresh) {
    const old = stays.get(twin);
    if (old && old !== twin) takeOn(old, /** @type {Element} */ (twin), stays);
  }
}

/**
 * Give `parent` these children, leaving any control in use where it is.
 * @param {Element} parent
 * @param {(Node | string)[]} fresh
 */
export function patchChildren(parent, fresh) {
  const stays = pairs(parent, fresh);
  if (stays.size) arrange(parent, fresh, stays);
  else parent.replaceChildren(...fresh);
}
