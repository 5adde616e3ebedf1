// Building and updating elements. A string only ever becomes a text node or an attribute's value.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? {class: attributes} : attributes)) {
    if (name === 'style') Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

// attributes is an object, or else the classes.
export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// morph makes old's children like next's with the least change, so that scrolling and selections stay.
export function morph(old, next) {
  const wanted = [...next.childNodes];
  wanted.forEach((want, i) => {
    const have = old.childNodes[i];
    if (!have) old.append(want);
    else if (have.nodeName !== want.nodeName) have.replaceWith(want);
    else if (have.nodeType === Node.TEXT_NODE) { if (have.data !== want.data) have.data = want.data; }
    else if (have.nodeName !== 'CANVAS' && !have.isEqualNode(want)) {
      for (const name of have.getAttributeNames()) if (!want.hasAttribute(name)) have.removeAttribute(name);
      for (const {name, value} of want.attributes) {
        if (name === 'style') have.style.cssText = value;
        else if (have.getAttribute(name) !== value) have.setAttribute(name, value);
      }
      morph(have, want);
    }
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

export const number = n => (n < 10 ? Math.round(n * 10) / 10 : Math.round(n)).toLocaleString('en-US');
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
export const site = step => step.file ? `${step.file.split('/').pop()}:${step.line}` : '';
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

export function bytes(n) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${number(n / 1024 ** unit)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][unit]}`;
}

export function duration(micros) {
  const seconds = Math.floor(micros / 1e6);
  if (micros < 1e3) return `${Math.round(micros)} µs`;
  if (seconds < 1) return `${number(micros / 1e3)} ms`;
  if (seconds < 60) return `${(micros / 1e6).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

const tones = {
  running: 'busy', moving: 'busy', splitting: 'busy', loading: 'busy', done: 'good', ok: 'good', ready: 'good', live: 'good',
  failed: 'bad', lost: 'bad', error: 'bad', unreachable: 'bad', down: 'bad', dead: 'bad', 'no leader': 'bad', 'no majority': 'bad', offline: 'bad',
  draining: 'warn', degraded: 'warn', notice: 'warn',
};
export const tone = state => tones[state] ?? 'plain';
export const badge = state => h('span', `badge ${tone(state)}`, state);
export const bar = (share, state) => h('div', `bar ${tone(state)}`, h('div', {style: {width: `${100 * Math.min(share || 0, 1)}%`}}));
export const swatch = background => h('span', {class: 'swatch', style: {background}});
export const dim = (...text) => h('span', 'dim', text);
export const flagged = (n, kind, text = number(n)) => n ? h('span', `toned ${kind}`, text) : dim('–');
export const empty = (title, text, command) => h('section', 'empty', h('h2', {}, title), h('p', {}, text), command && h('code', {}, command));
export const advice = a => h('div', 'callout advice warn', h('b', {}, a.title, '. '), a.text);
export const figures = all => h('section', 'figures', Object.entries(all).map(([name, value]) => h('div', {}, h('b', {}, value), h('span', {}, name))));
export const card = (id, title, aside, ...body) => h('section', {id}, h('div', 'row', h('h2', {}, title), aside), body);

// A heading that begins with > is that of a column of numbers.
export function table(headings, rows, none) {
  if (!rows.length) return h('div', 'dim', none);
  const align = i => headings[i][0] === '>' ? 'number' : '';
  return h('div', 'scroll', h('table', {},
    h('thead', {}, h('tr', {}, headings.map((text, i) => h('th', align(i), text.replace('>', ''))))),
    h('tbody', {}, rows.map(cells => h('tr', {}, cells.map((cell, i) => h('td', align(i), cell)))))));
}
