package web_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heddle-sched/heddle/internal/server/web"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// TestInBrowser's parts take turns in one tab, since a page that is out of sight does not poll.
func TestInBrowser(t *testing.T) {
	t.Parallel()
	browser := startBrowser(t)
	for name, test := range map[string]func(*testing.T, chromium){
		"a job from pending to done":    followJob,
		"a preemption":                  followPreemption,
		"a reload and a refusal":        followReload,
		"hostile names":                 showHostileNames,
		"the keyboard":                  useKeyboard,
		"an outage":                     rideOutOutage,
		"signing in and out":            signInAndOut,
		"a standby":                     watchStandby,
		"a failure and a kill":          showFailureAndKill,
		"marked tasks and starts":       showMarksAndStarts,
		"long lists":                    pageLongLists,
		"filters of nodes":              filterNodes,
		"long names and narrow windows": showLongNames,
		"long names of resources":       showLongResourceNames,
		"large figures":                 showLargeFigures,
		"a task that runs again":        showRetry,
		"a rename and a restart":        followRename,
		"queues in trouble":             showTrouble,
		"a file that an app keeps out":  retryRefusedFile,
		"a dependency":                  followDependency,
		"usage":                         showUsage,
		"messages and logs":             showLogsToManagers,
		"a cookie on another port":      replayCookie,
		"HTTPS and a failover":          failOverHTTPS,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser) })
	}
}

func followJob(t *testing.T, browser chromium) {
	c := newCluster(t)
	b := openTab(t, browser, c.url+"/#/apps")
	b.see(".empty", "No app has been submitted yet")
	c.submit("ann", "nightly", "etl", 2)
	b.see("tbody tr", "pending")
	b.click(`a[href="#/apps/app-1"]`)
	b.see(`[aria-label="Why it waits"]`, "never-fits")

	c.addNode(model.NodeSpec{ID: "n-1"})
	b.see(".heading .state", "running")
	b.see(`[aria-label="Attempts"]`, "n-1")
	b.await(`!one('[aria-label="Why it waits"]')`)

	c.nextTask().Ended(model.Exit{Outcome: model.Succeeded})
	c.nextTask().Ended(model.Exit{Outcome: model.Succeeded})
	b.see(".heading .state", "succeeded")
	b.see(`[aria-label="Tasks"]`, "2 of 2 done")
	b.navigate("history.back()")
	b.see("tbody tr", "succeeded")
}

func followPreemption(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.addNode(model.NodeSpec{ID: "n-1"})
	c.submit("ann", "borrower", "dev", 4)
	b := openTab(t, browser, c.url)
	// Half of the bar is the share, and dev has borrowed all the rest.
	b.await(`one('[data-queue="root.dev"] .borrowed')?.style.width === '50%'`)
	c.submit("bob", "owner", "etl", 1)
	b.await(`one('[data-queue="root.dev"] .bar').ariaLabel === 'cpu: allocated 3, pending 1, marked 0, share 2, entitlement 3, max 4'`)
	b.visit("/apps/app-1")
	b.see(".receipts li", "1\u00a0cpu, 1\u00a0Gi on n-1 went to app-2 of bob")
	b.see(".receipts li", "dev held 4\u00a0cpu")
}

func followReload(t *testing.T, browser chromium) {
	c := newCluster(t)
	b := openTab(t, browser, c.url)
	b.see(".banner", "No node has registered")
	changed := strings.Replace(queues, "reports: {}", "reports: {max: 40%}, adhoc: {}", 1)
	c.writeQueues(changed)
	b.see(".tree .name", "adhoc")

	c.writeQueues(strings.Replace(changed, "max:", "maxx:", 1))
	b.see(".banners", "The queue file on disk was refused. Version 2 stays in force.")
	b.see(".banners", "line 6")
	b.click(".banners a")
	b.see(".notes", `unknown key "maxx"`)
	b.see(".diff .added", "root.prod.adhoc")
	b.see(".diff .added", "max: 40%")

	c.writeQueues(strings.Replace(changed, "40%", "45%", 1))
	b.see(".diff .removed", "max: 40%")
	b.await("!one('.banners .banner')")
	b.click(`a[href="#/config?version=1"]`)
	b.see("main", "This is the first version")
}

func showHostileNames(t *testing.T, browser chromium) {
	const markup = `"'><img/src=x/onerror=alert(1)><u>&amp;#?%`
	long := markup + strings.Repeat("W", 150)
	c := newCluster(t)
	c.addNode(model.NodeSpec{ID: markup, Rack: markup, Labels: model.Labels{"k": markup}})
	c.submit(markup, long+"\u202egpj.exe", "dev", 5)
	c.writeQueues(strings.Replace(queues, "etl: {}", fmt.Sprintf("etl: {%q: 1}", markup), 1))
	b := openTab(t, browser, c.url+"/#/apps")
	do(b, chromedp.EmulateViewport(360, 700))
	harmless := func(selector, text string) {
		t.Helper()
		b.see(selector, text)
		b.check("!one('main img, .banners img, u') && document.documentElement.scrollWidth <= innerWidth")
	}
	harmless(".banners", "onerror")
	harmless("td a", long+`\u202egpj.exe`)
	b.click(`a[href="#/apps/app-1"]`)
	harmless("h1", long)
	harmless(`[aria-label="Attempts"] a`, markup)
	b.click(`[aria-label="Attempts"] a`)
	harmless(".node h3", markup)
	b.visit("/queues/root.dev")
	harmless(`[aria-label="Users"] a`, markup)
	b.click(`[aria-label="Users"] a`)
	harmless(".removable", "user: "+markup)
	b.see("tbody", "app-1")

	// Even a slip in the scripts could not make markup of a name.
	b.excused = "TrustedHTML"
	b.check("(() => { try { document.body.innerHTML = '<u>'; } catch { return true; } })()")
}

func useKeyboard(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.addNode(model.NodeSpec{ID: "n-1"})
	c.addNode(model.NodeSpec{ID: "n-2"})
	b := openTab(t, browser, c.url+"/#/queues?sort=busy")
	b.see(".tile", "0 of 8")
	focusIsOn := func(queue string) {
		t.Helper()
		b.await(fmt.Sprintf("document.activeElement.dataset.queue === %q", queue))
	}
	for presses := 0; presses < 30 && !b.holds("document.activeElement.dataset.queue"); presses++ {
		b.press(kb.Tab)
	}
	focusIsOn("root")
	b.press(kb.ArrowDown, kb.ArrowRight)
	focusIsOn("root.prod.etl")
	b.press(kb.ArrowLeft, kb.ArrowLeft)
	b.await(`location.hash.includes('shut=root.prod') && !one('[data-queue="root.prod.etl"]')`)
	b.press(kb.End)
	focusIsOn("root.dev")

	// An update that moves the very row that has the focus takes nothing from the viewer.
	b.run(`scrollTo(0, 60); getSelection().selectAllChildren(one('[data-queue="root.dev"] a'))`)
	c.submit("ann", "build", "dev", 2)
	b.await(`one('.tree tbody tr:nth-child(2)').dataset.queue === 'root.dev'`)
	b.check(`document.activeElement.dataset.queue === 'root.dev' && String(getSelection()) === 'dev' && scrollY === 60`)
	b.check(`!one('[data-queue="root.prod.etl"]')`)

	b.press(kb.Enter)
	b.see("h1", "root.dev")
	c.submit("ann", "test", "dev", 1)
	b.press("2")
	b.see(`[aria-label="Apps"] tbody`, "test")
	b.press("/", kb.Backspace, "bui") // Unlike a keyboard, chromedp types a key whose default was prevented.
	b.await(`location.hash === '#/apps?q=bui' && document.querySelectorAll('tbody tr').length === 1 && document.activeElement.value === 'bui'`)

	b.press(kb.Tab, "3")
	b.await("one('canvas')")
	b.run("one('canvas').focus()")
	b.press(kb.ArrowRight, kb.ArrowRight)
	b.see(".node h3", "n-2")
	b.await("location.hash === '#/nodes?node=n-2'")
	b.press("p")
	b.see(".live-toggle", "paused")
}

func rideOutOutage(t *testing.T, browser chromium) {
	c := newCluster(t)
	b := openTab(t, browser, c.url+"/#/queues?shut=root.prod")
	b.excused = "Failed to load resource"
	b.see(".tree", "dev")
	must(t, c.server.Close())
	b.see(".banners", "The server cannot be reached.")
	b.see(".stale .tree", "dev")
	c.start()
	b.await(`!one('.banners .banner, .stale') && one('[data-queue="root.prod"]') && !one('[data-queue="root.prod.etl"]')`)
	b.visit("/apps/app-9")
	b.see(".empty", "There is no app-9")
}

func watchStandby(t *testing.T, browser chromium) {
	var state atomic.Pointer[web.ServerState]
	state.Store(&web.ServerState{Role: web.Standby, Leader: "rm-2:8032"})
	server := httptest.NewServer(web.New(web.Options{ServerState: func() web.ServerState { return *state.Load() }}))
	t.Cleanup(server.Close)
	b := openTab(t, browser, server.URL)
	b.see(".empty", "This server is a standby.The leader is at rm-2:8032")
	state.Store(&web.ServerState{Role: web.Recovering})
	b.see(".empty", "This server is recovering.")
}
