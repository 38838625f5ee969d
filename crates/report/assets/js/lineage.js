// The lineage page: a search, the graph around one node, and its details.

function lineageView(namespace, name, sourceNamespace, sourceName) {
  const title = h('div.title', h('h1', 'Lineage'), nodes.length > 0 && searchBox());
  if (page.lineage_problem) return [title, problem(`cannot read the lineage: ${page.lineage_problem}`)];
  if (nodes.length === 0) return [title, note('Nothing is known yet. ', h('code', 'lakegate lineage import'), ' reads events and SQL.')];
  const focus = name ? nodeNamed(namespace, name) : namespace ? nodeCalled(namespace) : (subjects.map(nodeOf).find(Boolean) ?? nodes[0]);
  if (!focus) return [title, problem(`The lineage has no dataset “${name || namespace}”.`)];
  const source = nodeNamed(sourceNamespace, sourceName);
  return [title, graphView(focus, source), nodeDetails(focus, source)];
}
