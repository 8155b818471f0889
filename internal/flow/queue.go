package flow

import (
	"context"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/stsql/stsql/internal/column"
)

// queue hands batches from producers to consumers, and holds a bounded number of bytes.
type queue struct {
	capacity int64

	mu      sync.Mutex
	changed *sync.Cond
	batches []arrow.RecordBatch
	size    int64
	// end is io.EOF or a failure, which consumers get after the batches.
	end error
}

func newQueue(capacity int64) *queue {
	q := &queue{capacity: capacity}
	q.changed = sync.NewCond(&q.mu)
	return q
}

// weight counts a batch's fixed cost too, so that batches without columns are bounded as well.
func weight(batch arrow.RecordBatch) int64 { return column.SizeOf(batch) + 1024*(batch.NumCols()+1) }

// push waits for room and retains the batch. It fails once the queue has ended.
func (q *queue) push(batch arrow.RecordBatch) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.end == nil && q.size >= q.capacity {
		q.changed.Wait()
	}
	if q.end != nil {
		return context.Canceled
	}
	batch.Retain()
	q.batches = append(q.batches, batch)
	q.size += weight(batch)
	q.changed.Broadcast()
	return nil
}

func (q *queue) pop() (arrow.RecordBatch, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.batches) == 0 {
		if q.end != nil {
			return nil, q.end
		}
		q.changed.Wait()
	}
	batch := q.batches[0]
	q.batches[0], q.batches = nil, q.batches[1:]
	q.size -= weight(batch)
	q.changed.Broadcast()
	return batch, nil
}

// finish ends the queue after the batches that it holds; nil means success. The first call counts.
func (q *queue) finish(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.end == nil {
		if q.end = err; err == nil {
			q.end = io.EOF
		}
	}
	q.changed.Broadcast()
}

// abandon ends the queue at once, and drops what it holds.
func (q *queue) abandon(cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, batch := range q.batches {
		batch.Release()
	}
	q.batches, q.size, q.end = nil, 0, cause
	q.changed.Broadcast()
}
