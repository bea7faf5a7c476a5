package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

type chromium struct{ ctx context.Context }

// startBrowser returns a headless Chromium that lasts as long as the test.
func startBrowser(t *testing.T) chromium {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("the dashboard's browser tests need chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.WSURLReadTimeout(waitTimeout), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("force-prefers-reduced-motion", true),
		chromedp.Flag("ignore-certificate-errors", true), // Each test's cluster has a CA of its own.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),   // It will not start as root with its sandbox.
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	must(t, chromedp.Do(browser))
	return chromium{browser}
}

// tab is the browser's one tab, in the hands of a test, which fails if the page logs an error or is
// ever loaded again.
type tab struct {
	t   *testing.T
	ctx context.Context
	// excused is part of the errors that the test has brought about on purpose.
	excused string
}

func openTab(t *testing.T, browser chromium, url string) *tab {
	ctx, stopListening := context.WithCancel(browser.ctx)
	b := &tab{t: t, ctx: ctx}
	console := chromedp.Console(ctx)
	var complaints []string
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range console {
			if err == nil && (message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleException) {
				complaints = append(complaints, message.Text+" "+message.URL)
			}
		}
	})
	t.Cleanup(func() {
		stopListening()
		listening.Wait()
		for _, text := range complaints {
			if b.excused == "" || !strings.Contains(text, b.excused) {
				t.Error("in the console:", text)
			}
		}
	})
	t.Cleanup(func() {
		defer do(b, chromedp.Navigate("about:blank")) // Or it would poll a server that is about to go.
		b.check("window.neverReloaded")
	})
	do(b, chromedp.EmulateViewport(1280, 400))
	do(b, chromedp.Navigate(url))
	b.run(preparePage)
	return b
}

const preparePage = "window.neverReloaded = true; window.one = (selector) => document.querySelector(selector)"

// awaitLoad waits for the new page that cause leads to.
func (b *tab) awaitLoad(cause func()) {
	b.t.Helper()
	b.awaitPage("true", cause)
}

// awaitPage is awaitLoad that passes over the pages for which a condition does not hold.
func (b *tab) awaitPage(condition string, cause func()) {
	b.t.Helper()
	cause()
	for began := time.Now(); time.Since(began) < waitTimeout; time.Sleep(30 * time.Millisecond) {
		// It fails while there is no page.
		loaded, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("!window.neverReloaded && document.readyState === 'complete' && "+condition))
		if loaded {
			b.run(preparePage)
			return
		}
	}
	b.t.Fatal("no new page was loaded")
}

func do[Result any](b *tab, action chromedp.Action[Result]) Result {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	must(b.t, err)
	return result
}

func (b *tab) run(script string) {
	b.t.Helper()
	do(b, chromedp.Evaluate[chromedp.Void](script))
}

func (b *tab) holds(condition string) bool {
	b.t.Helper()
	return do(b, chromedp.Evaluate[bool]("!!("+condition+")"))
}

func (b *tab) check(condition string) {
	b.t.Helper()
	if !b.holds(condition) {
		b.fail(condition)
	}
}

func (b *tab) fail(condition string) {
	b.t.Helper()
	page := do(b, chromedp.Evaluate[string]("location.href + '\\n' + document.body.innerText"))
	b.t.Fatalf("not so: %s\nat %s", condition, page)
}

// await returns as soon as the condition has held. The page may have moved on by then.
func (b *tab) await(condition string) {
	b.t.Helper()
	for began := time.Now(); !b.holds(condition); time.Sleep(30 * time.Millisecond) {
		if time.Since(began) > waitTimeout {
			b.fail(condition)
		}
	}
}

// use waits for an element, and runs a script on it, as e, before the page can replace it.
func (b *tab) use(element, script string) {
	b.t.Helper()
	b.await(fmt.Sprintf("((e) => { if (e) { %s; } return e; })(%s)", script, element))
}

// navigate runs a script that changes the address, and returns once the page has acted on that, so
// that nothing of the last view can be taken for the next.
func (b *tab) navigate(script string) {
	b.t.Helper()
	b.run("window.arrived = false; addEventListener('hashchange', () => { window.arrived = true; }, {once: true}); " + script)
	b.await("window.arrived")
}

// see waits for an element that has the text in it.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => e.textContent.includes(%q))", selector, text))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.use(fmt.Sprintf("one(%q)", selector), "e.click()")
}

func (b *tab) press(keys ...string) {
	b.t.Helper()
	do(b, chromedp.KeyEvent(strings.Join(keys, "")))
}

func (b *tab) visit(fragment string) {
	b.t.Helper()
	b.navigate(fmt.Sprintf("{ const from = location.href; location.hash = %q; window.arrived = location.href === from; }", fragment))
}

// activate focuses the first button or link in a part of the page that has the text, and clicks it.
func (b *tab) activate(within, text string) {
	b.t.Helper()
	control := fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q))", within+" :is(button, a)", text)
	b.use(control, "e.focus(); e.click()")
}

// search types in a card's search box.
func (b *tab) search(card, text string) {
	b.t.Helper()
	b.use(fmt.Sprintf("one(%q)", card+" input"), "e.select()")
	b.press(text)
}

// rows waits for a table to have so many rows, of which the first has the text.
func (b *tab) rows(card string, count int, first string) {
	b.t.Helper()
	b.await(fmt.Sprintf("((rows) => rows.length === %d && rows[0].textContent.includes(%q))(document.querySelectorAll(%q))", count, first, card+" tbody tr:not(.note)"))
}

func card(title string) string { return fmt.Sprintf("[aria-label=%q]", title) }
