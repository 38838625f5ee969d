// Building elements. A string is always a text node, so nothing from the data is ever parsed as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (name === 'style') Object.assign(element.style, value);
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) element.append(child);
  }
  return element;
}

/** `h('p.note', {id: 'x'}, 'text', child)`. The attributes may be left out. */
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  return fill(element, attributes, rest);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

const route = (...parts) => `#/${parts.map(encodeURIComponent).join('/')}`;

/** Only a web address becomes a link. */
function outsideLink(url) {
  if (!/^https?:\/\//i.test(url)) return h('code', url);
  return h('a', { href: url, rel: 'noreferrer noopener', target: '_blank' }, url);
}

const section = (title, ...content) => h('section', h('h2', title), content);
const note = (...content) => h('p.note', content);
const problem = (text) => h('p.problem', { role: 'note' }, prose(sentence(text)));

/** A message, with what is in backticks as code. */
const prose = (text) => text.split('`').map((part, place) => (place % 2 ? h('code', part) : part));

function command(text) {
  const code = h('code', text);
  async function copy({ target }) {
    getSelection().selectAllChildren(code);
    // Only a secure page has a clipboard. Elsewhere the selection is left to copy.
    target.textContent = await navigator.clipboard?.writeText(text).then(() => 'Copied', () => null) ?? 'Selected';
  }
  return h('span.command', code, h('button', { type: 'button', 'aria-label': `Copy ${text}`, click: copy }, 'Copy'));
}

/** lakegate's own advice, whose commands can be copied. Never for a text that may quote the data. */
const advice = (text) => sentence(text).split('`').map((part, place) => (place % 2 ? (part.startsWith('lakegate ') ? command(part) : h('code', part)) : part));

/** Pairs of a term and its value. A pair without a value is left out. */
function facts(pairs) {
  const given = pairs.filter(([, value]) => value !== null && value !== undefined && value !== false && value.length !== 0);
  return h('dl.facts', given.map(([term, value]) => h('div', h('dt', term), h('dd', value))));
}

const tile = (label, value, detail) => h('div.tile', h('span.label', label), h('strong', value), h('span.note', detail));

/** A table that scrolls by itself where it is too wide. */
function table(label, headings, rows) {
  const head = h('thead', h('tr', headings.map((heading) => h('th', { scope: 'col' }, heading))));
  const body = h('tbody', rows.map((cells) => h('tr', cells.map((cell) => h('td', cell)))));
  return h('div.scroll', { role: 'region', 'aria-label': label, tabindex: 0 }, h('table', head, body));
}

/** A list that draws `step` items at a time. */
function longList(selector, items, draw, step = 12) {
  const list = h(selector);
  const key = keyFor(selector);
  const more = h('button.more', { type: 'button', click: showMore });
  function grow(count) {
    const added = items.slice(list.children.length, count).map((item) => h('li', draw(item)));
    list.append(...added);
    more.textContent = `Show more (${number(items.length - list.children.length)})`;
    more.hidden = list.children.length === items.length;
    return added[0];
  }
  function showMore() {
    const first = grow(list.children.length + step * 4);
    first.querySelector('a, summary')?.focus();
    remember(key, list.children.length);
  }
  grow(recall(key) ?? step);
  return [list, more];
}

/** Its content is drawn when it is first opened. */
function disclosure(summary, draw, isOpen = false) {
  const heading = h('summary', summary);
  const key = keyFor(heading.textContent);
  const details = h('details', { open: recall(key) ?? isOpen }, heading);
  const complete = () => details.children.length === 1 && details.append(h('div.disclosed', draw()));
  if (details.open) complete();
  // The event `toggle` comes too late if a link is followed at once.
  heading.addEventListener('click', () => remember(key, !details.open));
  return fill(details, { toggle: complete }, []);
}

function meter(share, tone = 'accent') {
  return h('span.meter', { 'aria-hidden': 'true' }, h(`span.${tone}`, { style: { width: `${share * 100}%` } }));
}
