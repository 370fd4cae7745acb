package soak

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const reloads = "reloads"

var reloadLogged = regexp.MustCompile(`reload(ed|ing) the configuration`)

// deputy signs for core until a reload removes them.
func deputy(number int) string { return fmt.Sprint("deputy-", number) }

func withDeputies(configuration string) string {
	for number := 1; number <= *pulls; number++ {
		if underminingOf(number) == removeSigner {
			configuration = strings.Replace(configuration, "[core-signer", "[core-signer, "+deputy(number)+" ", 1)
		}
	}
	return configuration
}

// reload edits the configuration, and returns once every server goes by it.
func (c *cluster) reload(old, replacement string) {
	c.changing.Lock()
	defer c.changing.Unlock()
	c.configuration = strings.Replace(c.configuration, old, replacement, 1)
	if err := os.WriteFile(c.Flags["config"], []byte(c.configuration), 0o600); err != nil {
		c.t.Error(err)
	}
	for i := range c.servers {
		server := c.servers[i].Load()
		logged := func() int { return len(reloadLogged.FindAllString(server.Stderr(), -1)) }
		before := logged()
		if err := syscall.Kill(server.PID(), syscall.SIGHUP); err != nil || !eventually(func() bool { return logged() > before }) {
			c.t.Errorf("server %d did not reload: %v", i, err)
		}
	}
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(*settleLimit); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
