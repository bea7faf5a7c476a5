// The shapes of the server's replies, as the Go files beside this folder make them, and of a page.
// Amounts are in cores, bytes and counts, and times in seconds since 1970.

/**
 * @template Item
 * @typedef {{items: Item[], total: number}} Listed The start of a list.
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
 * @typedef {Usage & {path: string, policy: string, state: string, children: number, marked: Figures, share: Figures,
 *   entitlement: Figures, max: Figures}} Queue
 * @typedef {{kinds: string[], root: Queue, queues: number, nodes: Record<string, number>, tasks: number, waiting: number,
 *   warnings: Listed<string>}} Summary
 * @typedef {Queue & {depth: number, open?: boolean, unlisted?: number}} TreeRow
 * @typedef {{kinds: string[], levels: number, rows: TreeRow[], matches: number, cut: boolean}} Tree
 * @typedef {Usage & {name: string}} User
 * @typedef {Queue & {kinds: string[], leaf: boolean, autoCreated: boolean, held: Figures, reserved: Figures, succeeded: number,
 *   failed: number, killed: number, preempted: number, starvedSeconds: number, settings: {key: string, value: string}[],
 *   users: Listed<User>}} QueueDetail
 * @typedef {{kind: string, times: number[], step: number, allocated: number[], pending: number[], share: number[],
 *   bands: {path: string, allocated: number[]}[]}} Chart
 *
 * @typedef {{pending: number, running: number, marked: number, succeeded: number, failed: number, preempted: number}} TaskCounts
 * @typedef {TaskCounts & {id: string, name: string, user: string, queue: string, state: string, reason?: string,
 *   priority: number, gang: boolean, driven: boolean, message?: string, exitCode?: number, submittedAt: number,
 *   startedAt?: number, endedAt?: number, resources: {allocated: Resources, pending: Resources, marked: Resources}}} App
 * @typedef {{apps: App[], newer: boolean, older: boolean}} Apps
 * @typedef {TaskCounts & {name: string, count: number, resources: Resources}} Group
 * @typedef {{id: string, node: string, group: string, index: number, attempt: number, granted: number, launched: boolean,
 *   started: boolean, deadline?: number}} Task
 * @typedef {{app: string, user: string, queue: string, priority: number, held: Resources, entitled: Resources}} Party
 * @typedef {{container: string, node: string, rule: string, victim: Party, claimant: Party, resources: Resources,
 *   markedAt: number, killedAt: number, lostSeconds: Resources}} Receipt
 * @typedef {{queue?: string, user?: string, setting: string, resource?: string, value: number, used: number, wanted: number}} Limit
 * @typedef {{verdict: string, resource?: string, count: number, example: string}} Verdict
 * @typedef {{text: string, queue?: string, setting?: string, value?: string}} Remedy
 * @typedef {{reason: string, message: string, group?: string, need: Resources, waited: number, limit?: Limit, nodes: Verdict[],
 *   ahead: {app: string, name: string, user: string, queue: string, pending: number}[], aheadCount: number, remedies: Remedy[]}} Why
 * @typedef {App & {groups: Listed<Group>, tasks: Listed<Task>, receipts: Receipt[], why?: Why,
 *   url?: string, progress?: number}} AppDetail
 *
 * @typedef {{node: string, owners: string[], size: Resources, idle: Resources}} Reservation
 * @typedef {{kinds: string[], total: number, names: string[], racks: {name: string, count: number}[], stateNames: string[],
 *   states: string, marks: string, used: string[], reservations: Listed<Reservation>}} Nodes States, marks and each of
 *   used have a byte for each name, in base64.
 * @typedef {{name: string, state: string, message?: string, rack?: string, labels: Record<string, string>, resources: Resources,
 *   allocated: Resources, containers: number, heldFor?: string, lostSince?: number, reservations: Reservation[],
 *   apps: Listed<{app: string, tasks: number, marked: number}>}} NodeDetail
 *
 * @typedef {{version: number, applied: number, source: string, user?: string, summary?: string}} Version
 * @typedef {{path: string, superseded: boolean, refusal?: Refusal, versions: Version[]}} Versions
 * @typedef {{queue?: string, key: string, before?: string, after?: string, heirs?: number, withheld?: boolean}} Difference
 * @typedef {Version & {digest: string, message?: string, restored?: number, first: boolean, added: Listed<string>,
 *   removed: Listed<string>, moved: Listed<{from: string, to: string}>, settings: Listed<Difference>,
 *   warnings: Listed<string>}} VersionDetail
 */

/**
 * @typedef {object} View What a page is drawn from, for as long as the viewer stays on it.
 * @property {import('./route.js').Route} route
 * @property {Record<string, any>} data The answers to the page's needs, by their names.
 * @property {Record<string, import('./feed.js').Failure | null>} failures
 * @property {Record<string, any>} scratch What is not worth a place in the URL, such as the pointer's position.
 * @property {number} now The server's time.
 * @property {(changes: import('./route.js').Params) => void} set Changes the URL's parameters in place.
 * @property {() => void} redraw
 *
 * @typedef {object} Page
 * @property {(view: View) => string} title
 * @property {(view: View) => Record<string, string>} needs Paths to poll, by name. Without the first there is no page.
 * @property {(view: View) => import('./dom.js').Content} render
 */

export {};
