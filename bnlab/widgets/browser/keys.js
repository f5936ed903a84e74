// The keyboard in all the panels of a page.
const OURS = ".bnlab-panel, .bnlab-lab";
const isOurs = (element) => element?.closest?.(OURS);

function listen() {
  const on = (type, listener) => addEventListener(type, (event) => isOurs(event.target) && listener(event, event.target), true);
  let typedIn, undecided, focused;

  function decide() {
    const menu = undecided;
    typedIn = undecided = undefined;
    menu?.dispatchEvent(new Event("change", { bubbles: true }));
  }

  // A click on a picture or on blank space would give the focus, and so the keys, to the notebook's cell.
  on("pointerdown", (_, target) => (target.closest(OURS).tabIndex = -1));
  on("click", (_, target) => isOurs(document.activeElement) || target.closest(OURS)?.focus({ preventScroll: true }));

  // A control that is disabled or taken away leaves the focus with the page. The keys are then still for its panel.
  let used;
  for (const type of ["focusin", "pointerdown"]) addEventListener(type, ({ target }) => (used = isOurs(target)), true);
  const inUse = () => (document.activeElement === document.body ? used : isOurs(document.activeElement));

  // A page has one history of typing, so the browser's own undo would reach into the cell that was last typed in.
  let typing;
  on("input", (_, target) => (typing = target.type === "text" ? target : undefined));
  on("change", () => (typing = undefined));
  addEventListener("beforeinput", (event) => {
    if (!event.inputType.startsWith("history") || !inUse() || event.target === typing) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase(), ours = inUse();
    if (!ours || !(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
    event.stopPropagation();
    if (event.target === typing) return;
    event.preventDefault();
    const buttons = ours.querySelectorAll(key === "z" && !event.shiftKey ? ".bnlab-undo" : ".bnlab-redo");
    [...buttons].find((button) => button.offsetParent)?.click();
  }, true);

  on("keydown", (event, target) => {
    // JupyterLab takes a letter for a command, such as "cut this cell", unless this attribute says no. Saving stays.
    const isSaving = (event.ctrlKey || event.metaKey) && event.key === "s";
    target.toggleAttribute("data-lm-suppress-shortcuts", !isSaving);
    if (event.key !== "Enter") typedIn = target;
    else if (target.type === "text") target.dispatchEvent(new Event("change", { bubbles: true })); // before its "submit"
    else if (undecided) (event.preventDefault(), decide());
  });

  // A closed menu changes at every letter and arrow. What was found that way counts at Enter, or on leaving the menu.
  on("change", (event, target) => {
    if (target !== typedIn || target.tagName !== "SELECT") return (undecided = undefined);
    event.stopPropagation();
    undecided = target;
  });
  on("keyup", () => (typedIn = undefined));
  on("pointerdown", () => (typedIn = undefined));
  on("focusout", decide);

  // A button loses the focus while it is disabled. It gets it back, so that Step can be pressed again and again.
  on("focusin", (_, target) => (focused = target));
  new MutationObserver((changes) => {
    const isBack = changes.some(({ target }) => target === focused && !target.disabled);
    if (isBack && document.activeElement === document.body) focused.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, attributeFilter: ["disabled"] });
  return true;
}

globalThis.bnlabKeys ??= listen();
