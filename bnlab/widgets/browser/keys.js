// The keyboard in all the panels of a page.
const isOurs = (element) => element.closest?.(".bnlab-panel, .bnlab-lab");

function listen() {
  const on = (type, listener) => addEventListener(type, (event) => isOurs(event.target) && listener(event, event.target), true);
  let typedIn, undecided, focused;

  function decide() {
    const menu = undecided;
    typedIn = undecided = undefined;
    menu?.dispatchEvent(new Event("change", { bubbles: true }));
  }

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
export default {};
