package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestUploadSendsAFormWithItsOwnToken(t *testing.T) {
	received := make(chan string, 3)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseMultipartForm(1 << 20); err != nil {
			http.Error(w, "{}", http.StatusBadRequest)
			return
		}
		files := r.MultipartForm.File
		log, _ := files["log"][0].Open()
		text, _ := io.ReadAll(log)
		received <- fmt.Sprintln(r.URL.Path, r.Header.Get("Authorization"), r.FormValue("ib"), r.FormValue("end"), len(files["report"]), string(text))
		fmt.Fprint(w, `{"run":3,"job":9,"tests":5,"failed":1,"outcome":"failed"}`)
	}))
	defer server.Close()
	t.Setenv(uploadTokenVariable, "for-uploads")
	t.Setenv(adminTokenVariable, "not-this")
	file := filepath.Join(t.TempDir(), "tests.log")
	must.OK(t, os.WriteFile(file, []byte("text"), 0o600))
	upload := func(reports ...string) (string, error) {
		return execute(append([]string{"upload", "--server", server.URL, "--ib", "R_1", "--stage", "unit", "--end", "passed", "--log", file}, reports...)...)
	}
	if out, err := upload(file, file); err != nil || out != "Job 9 of run 3 has 5 tests, of which 1 failed.\nRun 3 has ended: failed.\n" {
		t.Fatalf("got %q, %v", out, err)
	}
	must.Equal(t, <-received, "/api/v1/uploads Bearer for-uploads R_1 passed 2 text\n")
	if _, err := upload(file, file+".missing"); err == nil || !strings.Contains(err.Error(), "tests.log.missing") || len(received) > 0 {
		t.Errorf("with a missing report: %v, and %d uploads arrived", err, len(received))
	}
}
