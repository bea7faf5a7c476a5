// The shapes of the server's replies, as the Go files beside this folder make them, and of a page.
// Amounts are in cores, bytes and counts, and times in seconds since 1970.

/**
 * @template Item
 * @typedef {{items: Item[], total: number}} Listed The start of a list.
 */

/**
 * @template Item
 * @typedef {Listed<Item> & {from: number, size: number}} Paged One page of a list.
 */

/**
 * @typedef {number[]} Figures In the order of the reply's kinds.
 * @typedef {Record<string, number>} Resources
 *
 * @typedef {{line?: number, queue?: string, field?: string, message: string, remedy: string}} Problem
 * @typedef {{at: number, problems: Listed<Problem>}} Refusal
 * @typedef {{role: 'leading' | 'recovering' | 'standby', leader?: string, version: string, now: number,
 *   config?: number, refusal?: Refusal}} Status
 *
 * @typedef {{allocated: Figures, pending: Figures, appsRunning: number, appsPending: number}} Usage
 * @typedef {Usage & {path: string, policy: string, state: string, children: number, starved?: boolean, marked: Figures, share: Figures,
 *   entitlement: Figures, max: Figures}} Queue
 * @typedef {{preempted: number, lostSeconds: Figures, usedSeconds: Figures}} Loss
 * @typedef {{queue: string, trouble: 'starved' | 'over-max' | 'holds-most', resource: string, held: number, limit: number}} Notice
 * @typedef {Loss & {kinds: string[], root: Queue, queues: number, nodes: Record<string, number>, tasks: number, waiting: number,
 *   warnings: Listed<string>, notices: Paged<Notice>}} Summary
 * @typedef {Queue & {depth: number, open?: boolean, unlisted?: number}} TreeRow With unlisted, it stands for so many more children.
 * @typedef {{kinds: string[], capacity: Figures, levels: number, rows: Paged<TreeRow>, flat: boolean}} Tree
 * @typedef {Usage & {name: string}} User
 * @typedef {Queue & Loss & {kinds: string[], leaf: boolean, autoCreated: boolean, held: Figures, reserved: Figures, succeeded: number,
 *   failed: number, killed: number, starvedSeconds: number, settings: {key: string, value: string}[],
 *   users: Paged<User>}} QueueDetail
 * @typedef {{kind: string, times: number[], step: number, allocated: number[], pending: number[], share: number[],
 *   bands: {path: string, allocated: number[]}[]}} Chart
 *
 * @typedef {{pending: number, running: number, marked: number, succeeded: number, failed: number, preempted: number}} TaskCounts
 * @typedef {{at: number, bound: boolean, waitsFor?: string}} Start
 * @typedef {TaskCounts & {total: number, estimatedStart?: Start, id: string, name: string, user: string, queue: string, state: string, reason?: string,
 *   priority: number, gang: boolean, driven: boolean, message?: string, exitCode?: number, submittedAt: number,
 *   startedAt?: number, endedAt?: number, resources: {allocated: Resources, pending: Resources, marked: Resources}}} App
 * @typedef {Paged<App> & {sorted: boolean, newer: boolean, older: boolean}} Apps
 * @typedef {TaskCounts & {name: string, count: number, resources: Resources}} Group
 * @typedef {{group: string, index: number, attempt: number, state: string, node?: string, container?: string, outcome?: string,
 *   exitCode?: number, message?: string, startedAt?: number, endedAt?: number, cpuSeconds?: number, peakMemory?: number,
 *   deadline?: number}} Task
 * @typedef {Paged<Task> & {states: Record<string, number>, dropped: number, failure?: Task, private: boolean}} Tasks
 * @typedef {{data: string, written: number}} Tail The data is in base64.
 * @typedef {{stdout: Tail, stderr: Tail, problems: string[]}} Logs
 * @typedef {{app: string, user: string, queue: string, priority: number, held: Resources, entitled: Resources}} Party
 * @typedef {{container: string, node: string, rule: string, victim: Party, claimant: Party, resources: Resources,
 *   markedAt: number, killedAt: number, lostSeconds: Resources}} Receipt
 * @typedef {{queue?: string, user?: string, setting: string, resource?: string, value: number, used: number, wanted: number}} Limit
 * @typedef {{verdict: string, resource?: string, count: number, example: string}} Verdict
 * @typedef {{text: string, queue?: string, setting?: string, value?: string}} Remedy
 * @typedef {{reason: string, message: string, group?: string, need: Resources, waited: number, limit?: Limit, nodes: Verdict[],
 *   ahead: {app: string, name: string, user: string, queue: string, pending: number}[], aheadCount: number, remedies: Remedy[],
 *   estimatedStart?: Start}} Why
 * @typedef {App & {groups: Paged<Group>, receipts: Receipt[], why?: Why,
 *   url?: string, progress?: number}} AppDetail
 *
 * @typedef {{node: string, owners: string[], size: Resources, idle: Resources}} Reservation
 * @typedef {{name: string, rack: string, state: string, used: number, tasks: number, drainAt?: number, drainReason?: string,
 *   avoided?: boolean}} NodeRow
 * @typedef {{kinds: string[], total: number, names: string[], racks: {name: string, count: number}[], stateNames: string[],
 *   states: string, marks: string, used: string[], reservations: Paged<Reservation>, list: Paged<NodeRow>,
 *   filters: Record<string, number>}} Nodes States, marks and each of used have a byte for each name, in base64.
 * @typedef {{name: string, state: string, message?: string, rack?: string, labels: Record<string, string>, resources: Resources,
 *   allocated: Resources, containers: number, heldFor?: string, lostSince?: number, reservations: Reservation[],
 *   drainAt?: number, drainReason?: string, avoidedBy?: number,
 *   apps: Paged<{app: string, tasks: number, marked: number, part: number}>}} NodeDetail
 *
 * @typedef {{queue?: string, user?: string, usedSeconds: Resources, measuredSeconds: Resources, lostSeconds: Resources,
 *   apps: {succeeded: number, failed: number}, appsStarted: number, meanWait: number, p95Wait: number}} UsageRow
 * @typedef {{since: number, until: number, kinds: string[], kind: string, used: number, measured: number, lost: number,
 *   rows: Paged<UsageRow>, dates: string[], bands: {name: string, used: number[]}[]}} UsageReport
 *
 * @typedef {{version: number, applied: number, source: string, user?: string, summary?: string}} Version
 * @typedef {{path: string, superseded: boolean, refusal?: Refusal, versions: Version[]}} Versions
 * @typedef {{queue?: string, key: string, before?: string, after?: string, heirs?: number, withheld?: boolean}} Difference
 * @typedef {Version & {digest: string, message?: string, restored?: number, first: boolean, added: Paged<string>,
 *   removed: Paged<string>, moved: Paged<{from: string, to: string}>, settings: Paged<Difference>,
 *   warnings: Paged<string>, omitted: number}} VersionDetail
 */

/**
 * @typedef {object} View What a page is drawn from, for as long as the viewer stays on it.
 * @property {import('./route.js').Route} route
 * @property {Record<string, any>} data The answers to the page's needs, by their names.
 * @property {Record<string, import('./feed.js').Failure | null>} failures
 * @property {Record<string, any>} scratch What is not worth a place in the URL, such as the pointer's position.
 * @property {number} now The server's time.
 * @property {(changes: import('./route.js').Params, step?: string) => void} set Changes the URL's parameters. Back undoes
 *   that, and at once all the changes in a row that name the same step.
 * @property {() => void} redraw
 *
 * @typedef {object} Page
 * @property {(view: View) => string} title
 * @property {(view: View) => Record<string, string>} needs Paths to poll, by name. Without the first there is no page.
 * @property {Record<string, number>} [pauses] For the needs that are polled less often, the milliseconds between requests.
 * @property {(view: View) => string | undefined} [movedTo] Its subject's name, if that is no longer the one in the address.
 * @property {(view: View) => import('./dom.js').Content} render
 */

export {};
