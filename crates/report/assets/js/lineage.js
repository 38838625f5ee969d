// The lineage page: a search, the graph around one node, and its details.

const MOST_MATCHES = 12;

function matches(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const textOf = (node) => [node.label, node.name, node.owners, node.columns, node.aliases?.map(({ name }) => name), node.inputs.map(({ job }) => job.name)].flat().join('\n').toLowerCase();
  const found = nodes.filter((node) => words.every((word) => (node.searched ??= textOf(node)).includes(word)));
  const distance = (node) => (node.label.toLowerCase().includes(words[0]) ? node.label.length : Number.MAX_SAFE_INTEGER);
  return found.sort((a, b) => distance(a) - distance(b));
}

function searchBox() {
  const results = h('ul.results', { hidden: true });
  const count = h('span.unseen', { role: 'status' });
  const label = 'Search datasets, jobs, columns and owners';
  const input = h('input', { type: 'search', id: 'search', placeholder: `${label}  ( / )`, 'aria-label': label, autocomplete: 'off', input: search });

  function search() {
    const found = input.value.trim() ? matches(input.value) : null;
    results.hidden = !found;
    if (!found) return;
    const item = (node) => h('li', h('a', { href: nodeRoute(node), click: () => (results.hidden = true) }, h('span', node.label), badge(node.status)));
    count.textContent = `${number(found.length)} found`;
    results.replaceChildren(...found.slice(0, MOST_MATCHES).map(item), h('li.note', count.textContent));
  }

  function keydown(event) {
    const stops = [input, ...results.querySelectorAll('a')];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(document.activeElement) + step]?.focus();
    else if (event.key === 'Enter' && event.target === input && !results.hidden) stops[1]?.click();
    else if (event.key === 'Escape') (input.value = ''), input.focus(), search();
    else return;
    event.preventDefault();
  }
  return h('div.search', { role: 'search', keydown }, input, results, count);
}

function lineageView(namespace, name, sourceNamespace, sourceName) {
  const title = h('div.title', h('h1', 'Lineage'), nodes.length > 0 && searchBox());
  if (page.lineage_problem) return [title, problem(`cannot read the lineage: ${page.lineage_problem}`)];
  if (nodes.length === 0) return [title, note('Nothing is known yet. ', h('code', 'lakegate lineage import'), ' reads events and SQL.')];
  const focus = namespace === undefined ? (subjects.map(nodeOf).find(Boolean) ?? nodes[0]) : nodeNamed(namespace, name);
  if (!focus) return [title, problem(`The lineage has no dataset “${name}”.`)];
  const source = nodeNamed(sourceNamespace, sourceName);
  return [title, graphView(focus, source), nodeDetails(focus, source)];
}
