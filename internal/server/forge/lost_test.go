package forge

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAnEventIsLostOnlyIfNoAttemptArrived(t *testing.T) {
	attempts := []DeliveryAttempt{
		{GUID: "twice", StatusCode: 502}, {GUID: "mended", StatusCode: 202}, {GUID: "repeated", StatusCode: 503}, {GUID: "unanswered"},
		{GUID: "mended", StatusCode: 401}, {GUID: "twice", StatusCode: 401}, {GUID: "repeated", StatusCode: 202}, {GUID: "first", Event: "ping"},
	}
	must.Equal(t, Lost(attempts), []DeliveryAttempt{attempts[0], attempts[3]})
}
