package web_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func signInAndOut(t *testing.T, browser chromium) {
	dir := t.TempDir()
	running, err := server.Start(t.Context(), server.Options{StateDir: dir, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"})
	must(t, err)
	t.Cleanup(func() { must(t, running.Close()) })
	conn, err := dial.Connect(t.Context(), dial.Options{Credentials: filepath.Join(dir, credfile.AdminName)})
	must(t, err)
	defer conn.Close()
	creds, reader := heddlev1.NewCredentialServiceClient(conn), auth.Holder{Kind: auth.ReadOnly, Name: "<u>wall"}.Message()
	issued, err := creds.IssueCredential(t.Context(), &heddlev1.IssueCredentialRequest{Holder: reader})
	must(t, err)
	path := filepath.Join(dir, "reader.creds")
	must(t, credfile.WriteSecret(path, issued.GetFile()))
	file, err := credfile.Load(path)
	must(t, err)

	b := openTab(t, browser, running.DashboardURL()+"#/apps")
	b.excused = "401"
	b.see("main", "heddle dashboard")
	b.run(fmt.Sprintf("one('input').value = %q", file.Token))
	b.awaitLoad(func() { b.click("button") })
	b.see(".empty", "No app has been submitted yet")
	b.check("document.cookie === ''")

	b.awaitLoad(func() {
		_, err := creds.RevokeCredentials(t.Context(), &heddlev1.RevokeCredentialsRequest{Target: &heddlev1.RevokeCredentialsRequest_Holder{Holder: reader}})
		must(t, err)
	})
	b.see("[role=alert]", `"<u>wall" was revoked`)

	link, err := running.SignInLink()
	must(t, err)
	b.awaitLoad(func() { do(b, chromedp.Navigate(link)) })
	b.see(".tree", "default")
	b.check("location.search === ''")
}
