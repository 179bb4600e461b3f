package store

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"sync"
)

var deflaters = sync.Pool{New: func() any {
	writer, _ := flate.NewWriter(nil, flate.BestSpeed) // only a wrong level fails
	return writer
}}

// deflate nearly halves a block of statement rows or items, and so the log that it fills. Every
// commit waits while PostgreSQL makes a new log file.
func deflate(block []byte) []byte {
	packed := bytes.NewBuffer(make([]byte, 0, len(block)*2/3))
	writer := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(writer)
	writer.Reset(packed)
	_, _ = writer.Write(block) // a buffer takes everything
	_ = writer.Close()
	return packed.Bytes()
}

func inflate(packed []byte) ([]byte, error) {
	block := bytes.NewBuffer(make([]byte, 0, 3*len(packed)))
	if _, err := io.Copy(block, flate.NewReader(bytes.NewReader(packed))); err != nil {
		return nil, fmt.Errorf("a stored block of statement rows is damaged: %w", err)
	}
	return block.Bytes(), nil
}
