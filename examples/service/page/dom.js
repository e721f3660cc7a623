// Text from a user, a model or a tool enters the page only through append and textContent, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// visible spells out the characters that would hide or reorder the text around them.
export const visible = (text) =>
  text.replace(/(?!\n)[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

// setText leaves the same text alone, so that a screen reader announces it once.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

const keys = new WeakMap();

// fill gives a list one child for each item, and reports whether the list changed. An item that is
// the same as before keeps its child, and so its focus and any selected text.
export function fill(list, items, draw) {
  const wanted = items.map((item) => JSON.stringify(item));
  const before = [...list.children];
  const stillWanted = new Set(wanted);
  for (const child of before) {
    if (!stillWanted.has(keys.get(child))) child.remove();
  }
  const existing = new Map(before.map((child) => [keys.get(child), child]));
  let next = list.firstElementChild;
  wanted.forEach((key, i) => {
    const child = existing.get(key) ?? draw(items[i]);
    keys.set(child, key);
    if (child === next) next = next.nextElementSibling;
    else list.insertBefore(child, next);
  });
  return before.length !== wanted.length || before.some((child, i) => keys.get(child) !== wanted[i]);
}

export const conversationButton = (onclick) => element("button", { className: "conversation", onclick }, element("bdi", {}), element("small", {}));

// nameConversation labels a conversationButton. The id tells apart two that begin with the same message.
export function nameConversation(button, id, title, detail) {
  setText(button.firstChild, title || "New conversation");
  setText(button.lastChild, `#${id.slice(0, 6)} · ${detail}`);
  return button;
}
