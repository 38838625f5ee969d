// Finding a dataset by what it is called, what it has, and who works on it.

/** Pairs of a kind and a text, the most telling first. */
function searchedTexts(node) {
  const jobs = new Set([...node.inputs, ...node.outputs].map(({ job }) => job).concat(node.readingJobs));
  const ends = (edges, end) => edges.flatMap(({ columns }) => (columns ?? []).map((column) => column[end]));
  const columns = new Set([...node.columns, ...ends(node.inputs, 'destination'), ...ends(node.outputs, 'source')].filter((name) => name && name !== '*'));
  const all = {
    name: [node.label, node.name, ...node.aliases.map(({ name }) => name)],
    column: [...columns].map((column) => `${node.label}.${column}`),
    owner: node.owners,
    job: [...jobs].map(({ name }) => name),
    'owner of a job': [...jobs].flatMap(({ owners }) => owners),
  };
  return Object.entries(all).flatMap(([kind, texts]) => texts.map((text) => ({ kind, text, lower: text.toLowerCase() })));
}

/** The nodes that have every word, each with the texts in which it has them. */
function matches(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const match = (node) => ({ node, hits: words.map((word) => (node.searched ??= searchedTexts(node)).find(({ lower }) => lower.includes(word))) });
  const distance = ({ node }) => (node.label.toLowerCase().includes(words[0]) ? node.label.length : Number.MAX_SAFE_INTEGER);
  return nodes.map(match).filter(({ hits }) => hits.every(Boolean)).sort((a, b) => distance(a) - distance(b));
}

/** It outlasts a click on a result, so that the graph goes on marking the others. */
let searched = '';

function searchBox() {
  const results = h('div.results', { hidden: true });
  const count = h('span.unseen', { role: 'status' });
  const label = 'Search datasets, jobs, columns and owners';
  const input = h('input', { type: 'search', id: 'search', value: searched, placeholder: `${label}  ( / )`, 'aria-label': label, autocomplete: 'off', input: search, click: search });

  function mark() {
    const found = searched ? matches(searched) : [];
    const marked = new Set(found.map(({ node }) => node));
    nodes.forEach((node) => node.element?.classList.toggle('match', marked.has(node)));
    return found;
  }

  function search() {
    searched = input.value.trim();
    const found = mark();
    const why = (hits) => [...new Set(hits)].filter(({ kind }) => kind !== 'name').map(({ kind, text }) => h('small', `${kind} ${text}`));
    const item = ({ node, hits }) => h('a', { href: nodeRoute(node), click: () => (results.hidden = true) }, h('span', node.label, why(hits)), badge(node.status));
    count.textContent = `${number(found.length)} found`;
    results.hidden = !searched;
    results.replaceChildren(note(count.textContent), ...longList('ul', found, item));
  }

  function keydown(event) {
    const stops = [input, ...results.querySelectorAll('a, button:not([hidden])')];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(document.activeElement) + step]?.focus();
    else if (event.key === 'Enter' && event.target === input && !results.hidden) stops[1]?.click();
    else if (event.key === 'Escape') (input.value = ''), input.focus(), search();
    else return;
    event.preventDefault();
  }

  const focusout = ({ relatedTarget }) => (results.hidden ||= !box.contains(relatedTarget));
  // Safari gives a link no focus, so a click on a result would first close them all.
  results.addEventListener('mousedown', (event) => event.preventDefault());
  const box = h('div.search', { role: 'search', keydown, focusout }, input, results, count);
  queueMicrotask(mark);
  return box;
}
