package i18n

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRestate(t *testing.T) {
	const message = `the period ends on 2024-01-01, before it starts on 2024-02-02; swap the two`
	japanese := With(t.Context(), Reader{Language: Japanese})
	assert.Equal(t, "期間の終了日（2024-01-01）が開始日（2024-02-02）より前です。入れ替えてください。", Restate(japanese, message))
	assert.Equal(t, message, Restate(t.Context(), message))
	assert.Equal(t, `3行目の列 "gross": "x" は金額ではありません。1234.50 のように書いてください。`,
		Restate(japanese, `line 3, column "gross": "x" is not an amount; write it like 1234.50`))
	assert.Equal(t, "100% unheard of", Restate(japanese, "100% unheard of"))
}

func TestRestatedRefusalsAreStillWordedSo(t *testing.T) {
	var code strings.Builder
	joint := regexp.MustCompile(`" ?\+\s+"`)
	require.NoError(t, filepath.WalkDir(filepath.Join("..", ".."), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		code.Write(joint.ReplaceAll(source, nil))
		return err
	}))
	for _, w := range wordings() {
		for part := range strings.SplitSeq(texts()[English][w.key], "%s") {
			// A message can be joined from the name of a field, "must be", and the rest.
			for piece := range strings.SplitSeq(part, "must be") {
				assert.True(t, strings.Contains(code.String(), strings.TrimSpace(piece)), "no refusal says %q any more; update %q", piece, w.key)
			}
		}
	}
}
