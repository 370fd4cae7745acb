package doctor

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/internal/forge"
)

func TestAnEventIsLostOnlyIfNoAttemptArrived(t *testing.T) {
	attempts := []forge.DeliveryAttempt{
		{GUID: "twice", StatusCode: 502}, {GUID: "mended", StatusCode: 202}, {GUID: "repeated", StatusCode: 503}, {GUID: "unanswered"},
		{GUID: "mended", StatusCode: 401}, {GUID: "twice", StatusCode: 401}, {GUID: "repeated", StatusCode: 202}, {GUID: "first", Event: "ping"},
	}
	if diff := cmp.Diff([]forge.DeliveryAttempt{attempts[0], attempts[3]}, Lost(attempts)); diff != "" {
		t.Error(diff)
	}
}
