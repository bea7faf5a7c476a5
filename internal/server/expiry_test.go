package server_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"
)

func TestExpiriesAreExported(t *testing.T) {
	secureInVirtualTime(t, func(t *testing.T, c *secureCluster) {
		const day = 24 * time.Hour
		series := func(name string, life time.Duration) string {
			return fmt.Sprint("heddle_", name, " ", float64(time.Now().Add(life).Unix()))
		}
		want := []string{
			series(`certificate_expiry_timestamp_seconds{use="own"}`, 90*day),
			series(`credential_expiry_timestamp_seconds{holder="ann",kind="user"}`, 30*day),
			series(`credential_expiry_timestamp_seconds{holder="n1",kind="node"}`, 2*day),
		}
		c.issue(lasting(day, forUser("ann")))
		c.issue(lasting(30*day, forUser("ann")))
		c.issue(lasting(2*day, forNode("n1")))
		c.revoke(c.issue(forNode("n1")))
		c.issue(lasting(time.Second, forReader("gone")))
		pass(time.Second)
		scrape := c.newBrowser().sees("metrics", 200, `heddle_credential_issued_timestamp_seconds{holder="ann",kind="user"}`)
		equal(t, "the series", want, regexp.MustCompile(`(?m)^heddle_\w+_expiry_.*`).FindAllString(scrape, -1))
	})
}
