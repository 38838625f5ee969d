// The drawing of a part of the lineage, laid out by dagre.

const MOST_NODES = 40;
const MOST_LINKS = 120;
const NODE_SIZE = { width: 204, height: 56 };
/** A name that is too long loses its middle, since names differ most at their ends. */
const NAME_END = 12;

/** It outlasts a click on a node. */
let chosenZoom = recall('zoom');

/** All of a small graph. Of a large one, the nearest nodes upstream and downstream, taken in turns. */
function neighbourhood(focus) {
  if (nodes.length <= MOST_NODES) return new Set(nodes);
  const [upstream, downstream] = [reach([focus], sourcesOf), reach([focus], readersOf)];
  const shown = new Set([focus]);
  for (let place = 0; place < MOST_NODES && shown.size < MOST_NODES; place += 1) {
    [downstream[place], upstream[place]].filter(Boolean).forEach((node) => shown.add(node));
  }
  return shown;
}

/** One edge for each pair of nodes. In a dense graph, those that keep every node attached come first. */
function linksAmong(shown) {
  const links = [...shown].flatMap((node) => {
    const inputs = node.inputs.filter((edge) => shown.has(edge.source));
    return [...new Map(inputs.map((edge) => [edge.source, edge])).values()];
  });
  if (links.length <= MOST_LINKS) return { links, leftOut: 0 };
  const attaching = [...shown].flatMap((node) => [links.find((edge) => edge.destination === node), links.find((edge) => edge.source === node)]);
  return { links: [...new Set([...attaching.filter(Boolean), ...links])].slice(0, MOST_LINKS), leftOut: links.length - MOST_LINKS };
}

function layOut(shown, links) {
  const ids = new Map([...shown].map((node, place) => [node, String(place)]));
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: 'LR', nodesep: 18, ranksep: 64, marginx: 20, marginy: 20 });
  ids.forEach((id) => graph.setNode(id, { ...NODE_SIZE }));
  links.forEach((edge) => graph.setEdge(ids.get(edge.source), ids.get(edge.destination), {}));
  dagre.layout(graph);
  const { width, height } = graph.graph();
  const box = (node) => graph.node(ids.get(node));
  return { width, height, box, points: (edge) => graph.edge(ids.get(edge.source), ids.get(edge.destination)).points };
}

/** A curve that leaves on the right and arrives on the left. An edge that leads back keeps dagre's own course. */
function course(edge, layout, links) {
  const [from, to, points] = [layout.box(edge.source), layout.box(edge.destination), layout.points(edge)];
  const half = NODE_SIZE.width / 2;
  if (from === to) return `M${from.x + half},${from.y - 10} c28,-10 28,30 1,20`;
  if (from.x > to.x) return `M${points.map(({ x, y }) => `${x},${y}`).join(' L')}`;
  const between = points.slice(2, -2).filter((_, place) => place % 2 === 0).flatMap(({ x, y }) => [{ x: x - half, y }, { x: x + half, y }]);
  // The edges of a node are spread over its side, in the order of their other ends.
  function port(near, far) {
    const others = links.filter((other) => other[near] === edge[near]).sort((a, b) => layout.box(a[far]).y - layout.box(b[far]).y);
    return ((others.indexOf(edge) + 0.5) / others.length - 0.5) * (NODE_SIZE.height - 12);
  }
  const stops = [{ x: from.x + half, y: from.y + port('source', 'destination') }, ...between, { x: to.x - half - 1, y: to.y + port('destination', 'source') }];
  const curve = ({ x, y }, place) => `C${(stops[place].x + x) / 2},${stops[place].y} ${(stops[place].x + x) / 2},${y} ${x},${y}`;
  return `M${stops[0].x},${stops[0].y} ${stops.slice(1).map(curve).join(' ')}`;
}

function drawNode(node, { x, y }, focus, shown) {
  const hidden = new Set([...readersOf(node), ...sourcesOf(node)].filter((other) => !shown.has(other))).size;
  const style = { left: `${x - NODE_SIZE.width / 2}px`, top: `${y - NODE_SIZE.height / 2}px`, width: `${NODE_SIZE.width}px`, height: `${NODE_SIZE.height}px` };
  const letters = [...node.label];
  return node.element = h(`a.node.${STATUSES[node.status].tone}`, { href: nodeRoute(node), title: node.label, draggable: 'false', 'aria-current': node === focus && 'true', style },
    h('strong', { 'aria-label': node.label }, h('span', letters.slice(0, -NAME_END).join('')), h('span', letters.slice(-NAME_END).join(''))),
    h('span.line', badge(node.status), h('span.note', node.owners[0])),
    hidden > 0 && h('span.hidden-count', { title: `${counted(hidden, 'neighbour')} not shown` }, `+${number(hidden)}`));
}

function drawLink(edge, d, focus, source) {
  const isFailed = edge.destination.inputs.some((other) => other.source === edge.source && hasFailed(other));
  const isNear = source ? edge.source === source && edge.destination === focus : [edge.source, edge.destination].includes(focus);
  // The same edges are in the details, where a keyboard reaches them in a sensible order.
  return svg('a', { href: edgeRoute(edge), class: ['link', isNear && 'near', isFailed && 'failed'].filter(Boolean).join(' '), tabindex: -1 },
    svg('title', {}, edge.job.name, isFailed && ': its latest run failed'), svg('path', { d, class: 'grip' }), svg('path', { d, 'marker-end': 'url(#arrow)' }));
}

/** The areas in which edges take a click overlap, so the one that is meant is the one that passes closest. */
function nearestLink({ clientX, clientY }) {
  function distance(link) {
    const path = link.lastChild;
    const [box, own, length] = [path.ownerSVGElement.getBoundingClientRect(), path.ownerSVGElement.width.baseVal.value, path.getTotalLength()];
    const [x, y] = [clientX - box.left, clientY - box.top].map((offset) => (offset * own) / box.width);
    const points = Array.from({ length: Math.ceil(length) }, (_, along) => path.getPointAtLength(along));
    return points.reduce((least, point) => Math.min(least, Math.hypot(point.x - x, point.y - y)), Infinity);
  }
  const links = new Set(document.elementsFromPoint(clientX, clientY).map((element) => element.closest('.link')).filter(Boolean));
  return [...links].map((link) => [distance(link), link]).sort(([a], [b]) => a - b)[0]?.[1];
}

function graphView(focus, source) {
  const shown = neighbourhood(focus);
  const { links, leftOut } = linksAmong(shown);
  const layout = layOut(shown, links);
  const { width, height } = layout;
  const arrow = svg('marker', { id: 'arrow', viewBox: '0 0 8 8', refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: 'userSpaceOnUse', orient: 'auto' }, svg('path', { d: 'M0 0L8 4L0 8z' }));
  const inOrder = [...shown].sort((a, b) => layout.box(a).x - layout.box(b).x || layout.box(a).y - layout.box(b).y);
  const sheet = h('div.sheet', { style: { width: `${width}px`, height: `${height}px` } },
    svg('svg', { width, height, 'aria-hidden': 'true' }, arrow, links.map((edge) => drawLink(edge, course(edge, layout, links), focus, source))),
    inOrder.map((node) => drawNode(node, layout.box(node), focus, shown)));
  const viewport = h('div.viewport', { role: 'group', 'aria-label': 'Lineage graph', tabindex: 0, pointerdown: grab, pointermove: drag, dragstart: (event) => event.preventDefault(), click }, sheet);

  let grip;
  function grab(event) {
    grip = { x: event.clientX, y: event.clientY, left: viewport.scrollLeft, top: viewport.scrollTop, hasMoved: false };
  }
  function drag(event) {
    if (event.pointerType !== 'mouse' || event.buttons !== 1 || !grip) return;
    const [right, down] = [event.clientX - grip.x, event.clientY - grip.y];
    grip.hasMoved ||= Math.hypot(right, down) > 4;
    if (grip.hasMoved) viewport.scrollTo(grip.left - right, grip.top - down);
  }
  function click(event) {
    const link = event.target.closest('.link') && nearestLink(event);
    if (grip?.hasMoved || link) event.preventDefault();
    if (link && !grip?.hasMoved) location.hash = link.getAttribute('href');
    grip = null;
  }
  let scale = 1;
  function zoom(wanted) {
    sheet.style.zoom = scale = Math.min(Math.max(wanted, 0.2), 1.6);
    const { x, y } = layout.box(focus);
    viewport.scrollTo(x * scale - viewport.clientWidth / 2, y * scale - viewport.clientHeight / 2);
  }
  const choose = (wanted) => (zoom(wanted), remember('zoom', (chosenZoom = scale)));
  const fitting = () => Math.min(1, (viewport.clientWidth - 2) / width, (innerHeight * 0.6 - 2) / height);
  // By then the view is in the document, and has a size. Below this scale the names cannot be read.
  queueMicrotask(() => zoom(chosenZoom ?? Math.max(fitting(), 0.75)));

  const control = (label, text, act) => h('button', { type: 'button', 'aria-label': label, click: act }, text);
  const extent = shown.size < nodes.length ? `The ${number(shown.size)} nearest of ${number(nodes.length)} datasets` : counted(nodes.length, 'dataset');
  return h('div.card.graph', viewport, h('div.toolbar',
    h('span.note', extent, leftOut > 0 && `; ${counted(leftOut, 'edge')} not drawn`, ' · “At risk” is downstream of a failure'),
    h('span', control('Zoom out', '−', () => choose(scale / 1.25)), control('Zoom in', '+', () => choose(scale * 1.25)), control('Fit the graph', 'Fit', () => choose(fitting())))));
}
