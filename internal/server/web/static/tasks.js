// An app's tasks with each of their attempts, and the logs of one.

import { h } from './dom.js';
import { amount, count, duration, number } from './format.js';
import { breakable, card, choice, empty, faint, nodeLink, state } from './parts.js';
import { query } from './route.js';
import { listSearch, table } from './table.js';

/** @import {Logs, Tail, Task, Tasks, View} from './types.js' */

const states = ['failed', 'marked', 'running', 'pending', 'succeeded', 'preempted', 'lost', 'killed'];
const noLogs = { container: null, index: null, node: null };

/** @param {View} view */
export function taskNeeds({ route }) {
  const id = route.subject;
  return {
    tasks: 'tasks' + query({ id, ...route.pick('state'), ...route.lists('tasks') }),
    ...(route.get('container') && { logs: 'logs' + query({ id, ...route.pick('container', 'index', 'node', 'read') }) }),
  };
}

/** @param {Task} task */
export function taskName({ group, index }) {
  return [breakable(group || 'Task'), `\u00a0#${index}`];
}

/** @param {View} view */
export function attemptsCard(view) {
  /** @type {Tasks | undefined} */
  const tasks = view.data.tasks;
  if (!tasks) return null;
  const { now } = view;
  const offered = states.filter((word) => tasks.states[word] || word === view.route.get('state'));
  const tools = [
    listSearch(view, 'tasks', tasks, 'Group, index or node'),
    choice(view, 'state', 'State', [['all', 'all'], ...offered.map((word) => /** @type {[string, string]} */ ([word, `${word} ${number(tasks.states[word] ?? 0)}`]))], { 'tasks.from': null }),
  ];
  const logsButton = (/** @type {Task} */ task) => task.container && h('button.link', {
    onclick: () => {
      view.scratch.opener = document.activeElement;
      view.set({ container: task.container, index: task.index, node: task.node });
    },
  }, 'Logs');
  return card('Attempts', tools,
    table(view, {
      name: 'tasks', page: tasks, width: 1000, keyOf: (task) => `${task.group} ${task.index} ${task.attempt}`, note: (task) => task.message,
      columns: [
        { title: 'Task', class: 'name', sort: 'task', cell: (task) => [taskName(task), task.attempt > 0 && faint(`, attempt\u00a0${task.attempt}`)] },
        { title: 'State', class: 'reason', sort: 'state', cell: (task) => [state(task.state), task.deadline ? faint(` ${duration(Math.ceil(task.deadline - now))} left`) : null] },
        { title: 'Node', class: 'host', sort: 'node', cell: (task) => task.node && nodeLink(task.node) },
        { title: 'Exit status', class: 'amounts', sort: 'status', cell: ending },
        { title: 'Ran for', class: 'number faint', sort: 'started', cell: (task) => !!task.startedAt && duration((task.endedAt ?? now) - task.startedAt) },
        { title: 'CPU time', class: 'number', sort: 'cpu', cell: (task) => task.cpuSeconds !== undefined && (task.cpuSeconds < 60 ? `${number(task.cpuSeconds)}s` : duration(task.cpuSeconds)) },
        { title: 'Peak memory', class: 'number roomy', sort: 'memory', cell: (task) => !!task.peakMemory && amount('memory', task.peakMemory) },
        tasks.private && { title: '', class: 'action', cell: logsButton },
      ],
    }),
    tasks.dropped > 0 && h('p.footnote', null, `${count(tasks.dropped, 'earlier attempt')}, successes first, are no longer kept.`));
}

/**
 * Gives the status, and the outcome where the state does not say it.
 * @param {Task} task
 */
function ending({ exitCode, outcome, state }) {
  return [exitCode, outcome !== state && outcome].filter((part) => part !== undefined && part !== false).join(', ');
}

/** @param {View} view */
export function logsCard(view) {
  const container = view.route.get('container');
  if (!container) return (view.scratch.revealed = null);
  /** @type {Logs | undefined} */
  const logs = view.data.logs;
  const failure = view.failures.logs;
  const close = () => {
    view.scratch.opener?.focus();
    view.set(noLogs);
  };
  const reveal = (/** @type {HTMLElement} */ button) => {
    if (view.scratch.revealed !== container) button.focus();
    view.scratch.revealed = container;
  };
  const tools = [
    h('span.faint.subtitle', null, `task #${view.route.get('index')}, ${container}`),
    h('button.link', { onclick: () => view.set({ read: Number(view.route.get('read')) + 1 }, 'reading logs') }, 'Read again'),
    h('button.link', { onclick: close, draw: reveal }, 'Close'),
  ];
  return card('Logs', tools, failure ? empty(failure.message) : !logs ? empty('Reading…') : [
    logs.problems.map((problem) => h('p.footnote.warn', null, problem)),
    output('Standard output', logs.stdout), output('Standard error', logs.stderr),
  ]);
}

/**
 * @param {string} name
 * @param {Tail} tail
 */
function output(name, { data, written }) {
  const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
  // Colours and progress bars are for a terminal.
  const text = new TextDecoder().decode(bytes).replace(/\x1b\[[\d;?]*[a-zA-Z]/g, '').replace(/\r\n?/g, '\n');
  const part = written === 0 ? ': nothing' : bytes.length < written && `: the last ${amount('memory', bytes.length)} of ${amount('memory', written)}. heddle logs has more`;
  const toEnd = (/** @type {HTMLElement} */ box) => {
    if (box.dataset.written !== String(written)) box.scrollTop = box.scrollHeight;
    box.dataset.written = String(written);
  };
  return h('div.output', { key: name }, h('h3', null, name, faint(part)), text && h('pre', { tabindex: 0, draw: toEnd }, text));
}
