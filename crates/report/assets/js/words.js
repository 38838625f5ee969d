// Numbers, times and states in words.

const page = JSON.parse(document.getElementById('data').textContent);

const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const PRECISE = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 4 });
const EXACT = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 15 });
const COMPACT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 4 });

/** A share just below 1 is not rounded up to it. */
function number(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-5)) return value.toExponential(3);
  if (size < 1 && size > 0.9999) return EXACT.format(Number(value.toFixed(Math.min(Math.ceil(-Math.log10(1 - size)) + 1, 15))));
  return (size >= 1000 ? WHOLE : PRECISE).format(value);
}

const shortNumber = (value) => (Math.abs(value) >= 1e4 && Math.abs(value) < 1e15 ? COMPACT.format(value) : number(value));
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

/** Never rounds a fault away. */
function percent(share) {
  if (share > 0 && share < 0.001) return '<0.1%';
  if (share < 1 && share > 0.999) return '>99.9%';
  return `${Number((share * 100).toFixed(1))}%`;
}

const timestamp = (time) => `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

/** The page may be read days after it was written, so no time of the lake is given as "ago". */
const when = (time) => h('time', { datetime: time }, timestamp(time));

function duration(milliseconds) {
  if (milliseconds < 1000) return `${milliseconds} ms`;
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Rounded down to its largest unit. */
function age(seconds) {
  const [size, unit] = [[172800, 'days'], [7200, 'h'], [120, 'min']].find(([least]) => seconds >= least) ?? [2, 's'];
  return `${Math.max(Math.floor(seconds / (size / 2)), 0)} ${unit}`;
}

/** Worst first. Each has a word and a shape, so that colour is never the only sign. */
const STATUSES = {
  unreadable: { word: 'Unreadable', tone: 'bad', icon: 'M5.5 6a2.5 2.5 0 1 1 2.5 2.5v1M8 12.5v.1' },
  paused: { word: 'Paused', tone: 'bad', icon: 'M4.5 4.5h7v7h-7z' },
  held: { word: 'Held', tone: 'bad', icon: 'M6 4v8M10 4v8' },
  late: { word: 'Late', tone: 'bad', icon: 'M8 3.5V8l3.5 2.5' },
  failed: { word: 'Failed', tone: 'bad', icon: 'M4.5 4.5l7 7M11.5 4.5l-7 7' },
  pending: { word: 'Pending', tone: 'warn', icon: 'M3.5 8h.1M8 8h.1M12.5 8h.1' },
  at_risk: { word: 'At risk', tone: 'warn', icon: 'M3 8h9M8.5 4.5L12 8l-3.5 3.5' },
  warning: { word: 'Warning', tone: 'warn', icon: 'M8 3.5V9M8 12.4v.1' },
  passed: { word: 'Passed', tone: 'good', icon: 'M3.5 8.5l3 3 6-7' },
  accepted: { word: 'Accepted', tone: 'good', icon: 'M3.5 8.5l3 3 6-7' },
  no_runs: { word: 'No runs', tone: 'plain', icon: 'M4.5 8h7' },
  clear: { word: 'Clear', tone: 'plain', icon: 'M3.5 8.5l3 3 6-7' },
  unchecked: { word: 'Not checked', tone: 'plain', icon: 'M4.5 8h7' },
};

const severity = (status) => Object.keys(STATUSES).indexOf(status);

function badge(status, word = STATUSES[status].word) {
  const { tone, icon } = STATUSES[status];
  return h(`span.badge.${tone}`, svg('svg', { viewBox: '0 0 16 16', 'aria-hidden': 'true' }, svg('path', { d: icon })), word);
}

const ownerChips = (owners) => owners.map((owner) => h('span.owner', owner));

/** The first few, and a button for the rest. */
const manyOwners = (owners) => owners.length > 0 && longList('ul.chips', owners, (owner) => h('span.owner', owner), 30);
