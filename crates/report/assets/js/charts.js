// Rows and metrics over time, drawn by uPlot. Each chart is also a table, for keyboards and screen readers.

const CHART_HEIGHT = 190;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
let liveCharts = [];

function forgetCharts() {
  liveCharts.forEach((chart) => chart.forget());
  liveCharts = [];
}

const repaintCharts = () => liveCharts.forEach((chart) => chart.repaint());

/** Runs of one moment, as in a backfill, are set a little apart, since an axis needs distinct times. */
function times(runs) {
  let last = -Infinity;
  return runs.map((run) => (last = Math.max(run.at, last + 1)));
}

/** Hours have their date below them, wherever that changes. */
function timeLabels(plot, ticks, axis, space, step) {
  const format = (tick, options) => new Date(tick * 1000).toLocaleString('en-GB', { ...options, timeZone: 'UTC' });
  const days = ticks.map((tick) => format(tick, { month: 'short', day: 'numeric' }));
  if (step >= 86400) return days;
  const hour = (tick) => format(tick, { timeStyle: step >= 60 ? 'short' : 'medium', hour12: false });
  return ticks.map((tick, place) => (days[place] === days[place - 1] ? hour(tick) : `${hour(tick)}\n${days[place]}`));
}

function chart({ title, keys, runs, columns, series, bands, range, describe }) {
  const area = h('div.plot', { role: 'img', 'aria-label': `${title} over ${counted(runs.length, 'run')}` });
  const reading = h('p.note.reading');
  const read = (place) => (reading.textContent = `${timestamp(runs[place].at * 1000)} · ${describe(place)}`);
  const axis = { stroke: () => colour('muted'), font: `11px ${getComputedStyle(document.body).fontFamily}`, ticks: { show: false } };
  const xs = times(runs);
  const margin = Math.max((xs.at(-1) - xs[0]) / Math.max(xs.length - 1, 1) / 2, 1);
  const options = {
    height: CHART_HEIGHT,
    padding: [10, 26, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), 'Etc/UTC'),
    scales: { x: { range: () => [xs[0] - margin, xs.at(-1) + margin] }, y: { range } },
    axes: [
      { ...axis, grid: { show: false }, size: 40, space: 70, values: timeLabels },
      { ...axis, grid: { stroke: () => colour('line'), width: 1 }, size: 50, values: (plot, ticks) => ticks.map(shortNumber) },
    ],
    series: [{}, ...series],
    bands,
    hooks: { setCursor: [({ cursor }) => read(cursor.idx ?? runs.length - 1)] },
  };

  let plot;
  const observer = new ResizeObserver(() => {
    const width = area.clientWidth;
    if (plot) plot.setSize({ width, height: CHART_HEIGHT });
    else if (width > 0) plot = new uPlot({ ...options, width }, [xs, ...columns], area);
  });
  observer.observe(area);
  liveCharts.push({ forget: () => (observer.disconnect(), plot?.destroy()), repaint: () => plot?.redraw(true, true) });
  read(runs.length - 1);

  const rows = () => runs.map((run, place) => [timestamp(run.at * 1000), run.file, describe(place)]).reverse();
  const legend = h('span.legend', keys.map(([label, tone]) => h('span.key', h(`i.${tone}`), label)));
  return h('figure.card.chart', h('figcaption', h('h3', title), legend), area, reading,
    disclosure('As a table', () => table(title, ['Time', 'Object', 'Value'], rows())));
}

function rowsChart(runs) {
  const met = FATES.filter(([fate]) => fate === 'curated' || runs.some((run) => run.rows[fate] > 0));
  // Each bar is as high as all below it, and the tallest is painted first.
  const stacked = met.map((_, level) => runs.map((run) => sum(met.slice(0, level + 1), ([fate]) => run.rows[fate])));
  const bar = ([, tone]) => ({ fill: () => colour(`${tone}-mark`), width: 0, points: { show: false }, paths: uPlot.paths.bars({ size: [0.7, 36, 1] }) });
  return chart({
    title: 'Records in each run',
    keys: met,
    runs,
    columns: stacked.reverse(),
    series: met.map(bar).reverse(),
    range: (plot, least, greatest) => [0, Math.max(greatest * 1.08, 1)],
    describe: (place) => met.map(([fate]) => `${number(runs[place].rows[fate])} ${fate}`).join(', '),
  });
}

function metricChart({ name, values, expected, accepted }, runs) {
  const isOutside = (value, place) => value !== null && place in expected && (value < expected[place].low || value > expected[place].high);
  const isAnomaly = (value, place) => isOutside(value, place) && !accepted.includes(place);
  const [lows, highs] = ['low', 'high'].map((end) => values.map((_, place) => expected[place]?.[end] ?? null));
  const anomalies = values.map((value, place) => (isAnomaly(value, place) ? value : null));
  const hidden = { width: 0, points: { show: false } };

  // The first ranges are very wide, and would flatten the line. So only the latest set the scale.
  const scaled = [...values, ...lows.slice(-7), ...highs.slice(-7)].filter((value) => value !== null);
  const [least, greatest] = [Math.min(...scaled), Math.max(...scaled)];
  function describe(place) {
    if (values[place] === null) return 'not measured';
    const range = place in expected ? `, expected ${number(lows[place])} to ${number(highs[place])}` : '';
    const verdict = isAnomaly(values[place], place) ? ': an anomaly' : isOutside(values[place], place) ? ': accepted' : '';
    return number(values[place]) + range + verdict;
  }
  return chart({
    title: name,
    keys: Object.keys(expected).length ? [['expected', 'band'], ['anomaly', 'ring']] : [],
    runs,
    columns: [highs, lows, values, anomalies],
    series: [hidden, hidden,
      { stroke: () => colour('accent'), width: 2, spanGaps: true, points: { size: 5, fill: () => colour('accent') } },
      { paths: () => null, points: { show: true, size: 12, width: 3, stroke: () => colour('bad-mark'), fill: () => colour('card') } }],
    bands: [{ series: [1, 2], fill: () => colour('band') }],
    range: () => (least === greatest && least > 0 ? [0, least * 1.1] : uPlot.rangeNum(least, greatest, 0.1, true)),
    describe,
  });
}

function trendsView({ runs, metrics, metrics_left_out: leftOut }) {
  if (runs.length < 2) return note('Charts begin with the second run.');
  const first = metrics.filter((metric, place) => Object.keys(metric.expected).length > 0 || place === 0);
  const rest = metrics.slice(first.length);
  const charts = (some) => some.map((metric) => metricChart(metric, runs));
  return [h('div.charts', rowsChart(runs), charts(first)),
    rest.length > 0 && disclosure(`${number(rest.length)} more ${rest.length === 1 ? 'metric' : 'metrics'}`, () => h('div.charts', charts(rest))),
    leftOut > 0 && note(`${number(leftOut)} more are in `, h('code', 'system.monitoring.metrics'), '.')];
}

/** The latest runs as small bars: height for records, colour for the state. */
function runStrip(allRuns) {
  const runs = allRuns.slice(-24);
  const most = Math.max(1, ...runs.map((run) => run.rows.read));
  const failed = runs.filter((run) => run.state === 'FAILED').length;
  const bar = (run) => h(`i.${run.state === 'FAILED' ? 'bad' : 'good'}`, {
    title: `${run.file}: ${counted(run.rows.read, 'record')}, ${run.state.toLowerCase()}`,
    style: { height: `${Math.max(12, (run.rows.read / most) * 100)}%` },
  });
  return h('span.strip', { role: 'img', 'aria-label': `${failed} of the last ${counted(runs.length, 'run')} failed` }, runs.map(bar));
}
