package bins

import "testing"

func TestTwice(t *testing.T) {
	t.Errorf("total is 12, want 13")
	t.Error("bins differ:\n- 3\n+ 4")
}

func TestParent(t *testing.T) {
	t.Run("a", func(t *testing.T) { t.Error("left is open") })
	t.Run("b", func(t *testing.T) { t.Error("right is closed") })
}
