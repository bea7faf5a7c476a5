package web_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func showFailureAndKill(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.addNode(model.NodeSpec{ID: "n-1"})
	c.submit("ann", "work", "dev", 4)
	for _, exit := range []model.Exit{{Outcome: model.Succeeded}, {Outcome: model.Succeeded}, {Outcome: model.Failed, Code: 42}, {Outcome: model.Succeeded}} {
		c.nextTask().Ended(exit)
	}
	b := openTab(t, browser, c.url+"/#/apps/app-1")
	b.see(".banner", "work\u00a0#2 failed on n-1 with exit status 42.")
	b.rows(card("Attempts"), 4, "#2failedn-142")
	b.activate(card("Attempts"), "succeeded 3")
	b.rows(card("Attempts"), 3, "#0")
	b.navigate("history.back()")
	b.rows(card("Attempts"), 4, "#2")

	c.submit("ann", "sweep", "dev", 100)
	for range 3 {
		c.nextTask().Ended(model.Exit{Outcome: model.Succeeded})
	}
	b.visit("/apps/app-2")
	b.see(card("Tasks"), "3 of 100 done")
	c.kill("app-2")
	b.see(".heading .state", "killed")
	b.see(card("Tasks"), "3 of 100 done")
	b.check("one('.overall .done').style.width === '3%'")
}

func showMarksAndStarts(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.writeQueues(strings.Replace(queues, "grace: 10ms", "grace: 1h", 1))
	c.await("status", `"config":2`)
	c.addNode(model.NodeSpec{ID: "n-1", Resources: cores(400)})
	c.submit("ann", "borrower", "dev", 30_000)
	c.await("app?id=app-1", `"running":400`)
	c.submit("bob", "owner", "etl", 100)
	b := openTab(t, browser, c.url+"/#/apps/app-1")
	b.see(card("Attempts"), "marked 100")
	b.rows(card("Attempts"), 25, "marked 59m")
	b.activate(card("Attempts"), "Last")
	b.see(card("Attempts")+" tr:last-child", "#29999")
	b.visit("/apps/app-2")
	b.see(card("Why it waits"), "Startswithin 59m")
	b.see(card("Why it waits"), "after app-1")
}

func followDependency(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.submit("ann", "extract", "dev", 1)
	group := model.TaskGroup{Count: 1, Shape: model.Shape{Resources: cores(1)}}
	job := wire.Job(&model.Job{Name: "load", Queue: "dev", After: []model.AppID{1}, Tasks: []model.TaskGroup{group}})
	_, err := c.admin().SubmitApp(t.Context(), &heddlev1.SubmitAppRequest{Job: job})
	must(t, err)
	b := openTab(t, browser, c.url+"/#/apps")
	b.rows(card("Apps"), 2, "dependency")
	b.visit("/apps/app-2")
	b.see(".lead", "it waits for app-1 to succeed")
	b.activate(".lead", "app-1")
	b.see("h1", "extract")
}

func manyLeaves(count int) string {
	var leaves strings.Builder
	for i := range count {
		fmt.Fprintf(&leaves, "p%d: {}, ", i)
	}
	return leaves.String()
}

func pageLongLists(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.writeQueues(strings.Replace(queues, "etl: {}", manyLeaves(2000)+"etl: {}", 1))
	c.await("status", `"config":2`)
	c.addNode(model.NodeSpec{ID: "n-1", Resources: cores(50)})
	for i := range 39 {
		c.submit(config.User(fmt.Sprint("user-", i)), "small", "dev", 1)
	}
	c.submit("zoe", "large", "p1999", 5)

	b := openTab(t, browser, c.url+"/#/queues/root.prod")
	tree := "table" + card("Queues")
	b.see(tree+" tbody tr:nth-child(2)", "p1999")
	b.run(fmt.Sprintf("one(%q).focus()", tree+" tbody tr:last-child"))
	b.press(kb.Enter)
	b.rows(tree, 102, "prod")
	b.check("document.activeElement.dataset.queue === 'root.prod.p49'")
	b.search("section"+card("Queues"), "prod.p")
	b.see(".pager", "of 2,000")
	b.activate("section"+card("Queues"), "Last")
	b.see(".pager", "1,951–2,000 of 2,000")
	b.check("document.activeElement.textContent === 'Last'")

	b.visit("/queues/root.dev")
	b.activate(card("Users"), "User")
	b.activate(card("Users"), "Next")
	b.rows(card("Users"), 14, "user-25")
	b.search(card("Users"), "user-3")
	b.rows(card("Users"), 1, "user-3")

	b.visit("/nodes?node=n-1")
	b.rows(card("Node"), 10, "app-40")
	b.activate(card("Node"), "Last")
	b.see(card("Node"), "31–40 of 40")
	b.visit("/apps")
	b.activate(card("Apps"), "Age")
	b.rows(card("Apps"), 40, "app-1small")
}

func filterNodes(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.addNode(model.NodeSpec{ID: "n-1", Rack: "rack-1"})
	c.submit("ann", "fills", "dev", 4)
	c.nextTask()
	c.addNode(model.NodeSpec{ID: "n-2", Rack: "rack-1"})
	c.addNode(model.NodeSpec{ID: "n-3", Rack: "rack-10"})
	c.await("nodes", `"total":3`)
	at := timestamppb.New(time.Now().Add(50 * time.Hour))
	_, err := c.admin().DrainNode(t.Context(), &heddlev1.DrainNodeRequest{Node: "n-3", DrainTime: at, Reason: "new disks"})
	must(t, err)

	b := openTab(t, browser, c.url+"/#/nodes")
	list := card("List")
	b.see(list+" .note", "in 2d 01h: new disks")
	b.rows(list, 3, "n-3")
	b.search(card("Nodes"), "rack-1")
	b.rows(list, 2, "n-1")
	b.activate(card("Filters"), "full")
	b.rows(list, 1, "n-1")
	b.activate(list, "n-1")
	b.activate(card("Node"), "Close")
	b.await(`!one('[aria-label="Node"]') && document.activeElement.textContent === 'n-1'`)

	// Back undoes one step at a time, and all that was typed is one.
	for _, address := range []string{"?q=rack-1+full&node=n-1", "?q=rack-1+full", "?q=rack-1", ""} {
		b.navigate("history.back()")
		b.await(fmt.Sprintf("location.hash === %q", "#/nodes"+address))
	}
	b.rows(list, 3, "n-3")
}

func showLongNames(t *testing.T, browser chromium) {
	const department = "department-of-computational-biology-and-"
	c := newCluster(t)
	c.writeQueues(strings.Replace(queues, "etl: {}", department+"genomics: {max: 90%}, "+department+"imaging: {}, etl: {}", 1))
	c.await("status", `"config":2`)
	c.addNode(model.NodeSpec{ID: "worker-017.eu-west-1.compute.internal.example.com"})
	c.submit("a.user.with.a.long.name@example.com", "a-group-whose-name-goes-on-and-on-and-on", department+"genomics", 6)
	c.nextTask().Ended(model.Exit{Outcome: model.Failed, Code: 1})

	b := openTab(t, browser, c.url)
	const nothingIsCut = `document.documentElement.scrollWidth <= innerWidth &&
		[...document.querySelectorAll('td:not(.bars), td a, .legend span')].every((e) => e.scrollWidth <= e.clientWidth + 1 || getComputedStyle(e).display === 'inline') &&
		[...document.querySelectorAll('td.name')].every((e) => e.clientWidth >= 110)`
	for page, texts := range map[string][]string{
		"/queues": {"genomics", "Share", "Max", "Pending"}, "/queues/root.prod." + department + "genomics": {"Running", "Entitled"},
		"/apps": {"example.com", "1 failed"}, "/apps/app-1": {"worker-017", "#5", "Failed"}, "/nodes": {"worker-017"}, "/usage": {"genomics"},
	} {
		b.visit(page)
		b.await(fmt.Sprintf("document.title.toLowerCase().startsWith(%q)", page[strings.LastIndex(page, "/")+1:]))
		for _, width := range []int64{1280, 1110, 1000, 320} {
			do(b, chromedp.EmulateViewport(width, 700))
			for _, text := range texts { // Only what is drawn counts.
				b.await(fmt.Sprintf(`[...document.querySelectorAll('td, th')].some((e) => e.checkVisibility() && (e.innerText + e.dataset.label).includes(%q))`, text))
			}
			b.await(nothingIsCut)
		}
	}
}

func showLongResourceNames(t *testing.T, browser chromium) {
	c := newCluster(t)
	size := cores(4)
	size[resource.GPU], size["example.com/fpga"], size["accelerators.example.com/video-encoder"] = 1, 1, 1
	c.addNode(model.NodeSpec{ID: "n-1", Resources: size})
	c.submit("ann", "build", "dev", 1)
	c.nextTask()

	b := openTab(t, browser, c.url+"/#/queues?resource=all")
	b.see(".kind", "example.com/fpga")
	const meterTops = `[...document.querySelectorAll('.tile .meter')].map((e) => e.getBoundingClientRect().top)`
	b.await(`new Set(` + meterTops + `).size === 1`)
	for _, width := range []int64{1280, 1100, 375} {
		do(b, chromedp.EmulateViewport(width, 700))
		b.await(`document.documentElement.scrollWidth <= innerWidth &&
			[...document.querySelectorAll('.kind .line')].every((e) => e.scrollHeight <= e.clientHeight) &&
			[...document.querySelectorAll('.tile h2')].every((e) => e.scrollWidth <= e.clientWidth)`)
	}

	// The users stay in a table, with columns for what the queue uses.
	do(b, chromedp.EmulateViewport(1280, 700))
	b.visit("/queues/root.dev")
	b.rows(card("Users"), 1, "ann")
	b.await(fmt.Sprintf(`((e) => !e.matches('.stacked') && e.tHead.textContent === 'UsercpumemoryRunningWaiting')(one(%q))`, card("Users")+" table"))
}

func showLargeFigures(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.writeQueues(strings.Replace(queues, "dev: {", "dev: {policy: fair, history: {halfLife: 1h}, ", 1))
	c.await("status", `"config":2`)
	c.addNode(model.NodeSpec{ID: "n-1", Resources: cores(1018)})
	c.submitGroup("ann", "dev", model.TaskGroup{Count: 5000, Shape: model.Shape{Resources: cores(1018)}})
	c.nextTask()
	b := openTab(t, browser, c.url+"/#/queues/root.dev")
	do(b, chromedp.EmulateViewport(1100, 700))
	b.see(card("Settings"), "history.halfLife")
	b.see(".holding", "1,018")
	// No figure is split over two lines.
	b.await(`[...document.querySelectorAll('.holding .pair > *')].every((e) => e.offsetHeight < 25)`)
}

func showRetry(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.addNode(model.NodeSpec{ID: "n-1", Resources: cores(1)})
	c.submitGroup("ann", "dev", model.TaskGroup{Name: "work", Count: 1, Retries: 1, Shape: model.Shape{Resources: cores(1)}})
	c.nextTask().Ended(model.Exit{Outcome: model.Failed, Code: 1})
	c.nextTask()
	b := openTab(t, browser, c.url+"/#/apps/app-1")
	b.see(card("Attempts"), "attempt\u00a01") // From 0, as 'heddle logs --attempt' counts.

	b.visit("/apps")
	b.see(".progress", "0/1")
	b.await("one('.progress .allocated').style.width === '100%' && one('.progress .allocated').offsetHeight < one('.progress .meter').offsetHeight / 2")

	c.kill("app-1")
	c.submitGroup("ann", "dev", model.TaskGroup{Name: "work", Count: 2, Timeout: time.Hour, Shape: model.Shape{Resources: cores(1)}})
	b.visit("/apps/app-2")
	b.see(card("Why it waits"), "after its own running tasks")
}

func followRename(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.addNode(model.NodeSpec{ID: "n-1"})
	c.submit("ann", "build", "dev", 3)
	sampled := c.await("chart?queue=dev&minutes=5", `3],"pending"`)
	_, first, _ := strings.Cut(sampled, `"times":[`)
	first = `"times":[` + first[:strings.IndexAny(first, ",]")]

	c.writeQueues(strings.Replace(queues, "dev: {", "eng: {formerly: root.dev, ", 1))
	c.await("chart?queue=eng", first)
	b := openTab(t, browser, c.url+"/#/queues/root.dev?minutes=5")
	b.excused = "Failed to load resource"
	b.await("location.hash === '#/queues/root.eng?minutes=5'")
	b.see(card("Active apps"), "build")

	must(t, c.server.Close())
	c.start()
	c.await("chart?queue=eng", first)
}

func showTrouble(t *testing.T, browser chromium) {
	file := "root: {queues: {ml: {}, dev: {}, deep: {queues: {etl: {}}}, idle: {queues: {" + manyLeaves(40) + "}}}}\npreemption: {after: 10ms}\n"
	c := newCluster(t)
	c.writeQueues(file)
	c.await("versions", "root.ml")
	size := cores(12)
	size[resource.GPU] = 2
	c.addNode(model.NodeSpec{ID: "n-1", Resources: size})
	c.submitGroup("ann", "ml", model.TaskGroup{Count: 1, Shape: model.Shape{Resources: resource.List{resource.CPU: resource.Core, resource.GPU: 2}}})
	c.nextTask()
	c.submit("bob", "build", "dev", 11)
	c.await("app?id=app-2", `"running":11`)
	c.submit("cy", "ingest", "etl", 1)
	c.writeQueues(strings.Replace(file, "dev: {}", "dev: {max: {cpu: 6}}", 1))

	b := openTab(t, browser, c.url)
	b.see(card("Needs attention"), "starved deep.etl has work waiting, and holds 0 cpu of the 1")
	b.see(card("Needs attention"), "over max dev holds 11 cpu, and its max is 6.")
	b.see(card("Needs attention"), "100% of gpu ml holds 2 gpu")
	b.see(`[data-queue="root.ml"]`, "100% of gpu")
	b.await(`one('[data-queue="root.dev"] .excess')`)
	c.kill("app-2")
	b.await(`!one('main').textContent.match(/starved|over max/)`)
}

func retryRefusedFile(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.submit("ann", "build", "dev", 1)
	c.writeQueues(strings.Replace(queues, "dev: {", "dev: {queues: {web: {}}, ", 1))
	b := openTab(t, browser, c.url)
	b.see(".banners", "The queue file on disk was refused.")
	c.kill("app-1")
	b.await(`!one('.banners .banner') && one('[data-queue="root.dev.web"]')`)
}

func showUsage(t *testing.T, browser chromium) {
	c := newCluster(t)
	c.addNode(model.NodeSpec{ID: "n-1"})
	c.submit("ann", "borrower", "dev", 4)
	c.nextTask()
	c.submit("bob", "owner", "etl", 1)
	b := openTab(t, browser, c.url)
	b.excused = "400"
	b.see(".tile", "1 task, ")
	b.activate(".tiles", "lost to preemption")
	b.rows(card("Queues"), 2, "dev")
	b.check("document.querySelectorAll('.columns > div').length >= 30 && [...document.querySelectorAll('.columns i')].some((e) => e.offsetHeight > 10)")
	b.activate(card("Queues"), "etl")
	b.rows(card("Users"), 1, "bob")

	b.run("one('[name=since]').focus()")
	b.press("soon", kb.Enter)
	b.see("[role=alert]", `"soon" is not a date`)
	b.activate(card("Period"), "Last month")
	b.see(".empty", "Nothing was used in this period.")
}
