package gateway

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestFullRecordsAreJoinedAndStillArriveWhenNothingFollows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		conn := &batchingConn{Conn: ours}
		sent := append(bytes.Repeat([]byte("a"), fullRecordBytes), bytes.Repeat([]byte("b"), fullRecordBytes)...)
		_, _ = conn.Write(sent[:fullRecordBytes])
		_, _ = conn.Write(sent[fullRecordBytes:])
		got := make([]byte, maxBatchBytes)
		if n, err := theirs.Read(got); err != nil || !bytes.Equal(got[:n], sent) {
			t.Errorf("one read gave %d of %d bytes: %v", n, len(sent), err)
		}
	})
}

func TestTheDeadlineOfACloseDoesNotCutOffASlowReader(t *testing.T) {
	ours, theirs := net.Pipe()
	conn := &batchingConn{Conn: ours}
	go func() {
		defer conn.Close()
		_, _ = conn.Write(make([]byte, fullRecordBytes))
		_ = conn.SetWriteDeadline(time.Now())
	}()
	if got, err := io.ReadAll(theirs); err != nil || len(got) != fullRecordBytes {
		t.Errorf("%d bytes arrived: %v", len(got), err)
	}
}

func TestAFailedBatchFailsTheNextWrite(t *testing.T) {
	ours, theirs := net.Pipe()
	theirs.Close()
	conn := &batchingConn{Conn: ours}
	_, _ = conn.Write(make([]byte, fullRecordBytes))
	conn.flush()
	if _, err := conn.Write(make([]byte, fullRecordBytes)); err == nil {
		t.Error("the download would go on with nobody to read it")
	}
}
