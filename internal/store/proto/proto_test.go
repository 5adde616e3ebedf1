package proto

import (
	"bytes"
	"testing"
)

func TestSlotsAreThoseOfRedisCluster(t *testing.T) {
	for key, want := range map[string]int{"123456789": 0x31c3, "foo": 12182, "{foo}bar": 12182, "x{foo}{y}": 12182, "": 0} {
		if got := Slot([]byte(key)); got != want {
			t.Errorf("%q is in slot %d, want %d", key, got, want)
		}
	}
	if Slot([]byte("{}foo")) == Slot([]byte("{}bar")) {
		t.Error("empty braces are a tag")
	}
}

func TestAPrefixWithATagIsInOneBucket(t *testing.T) {
	if span := Prefix([]byte("u{foo}:")).Span(Slots); span.Start.Bucket() != 12182 || span.End.Bucket() != 12182 {
		t.Errorf("the span is %q", span)
	}
	for _, keys := range []Keys{Prefix([]byte("u{foo")), Prefix([]byte("{}a}")), {From: []byte("{foo}"), To: []byte("{fop}")}, Prefix([]byte{0xff})} {
		if span := keys.Span(Slots); span.Start.Bucket() != 0 || span.End.Bucket() < Slots-1 {
			t.Errorf("the span of %q is %q", keys, span)
		}
	}
}

func FuzzRequest(f *testing.F) {
	op := Op{Verb: Put, When: IfEqual, Key: []byte("k"), Value: []byte("v"), Old: []byte("o"), Expiry: -5}
	f.Add((&Request{Kind: Write, At: At(1, nil), Body: op.Append(nil)}).Append(nil))
	f.Add((&Request{Kind: Scan, At: At(1, nil), Body: (&Query{Span: Keys{}.In(0)}).Append(nil)}).Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var q, again Request
		in := Reader{Data: data}
		if q.Read(&in); in.Err() != nil || q.Check() != nil {
			return
		}
		encoded := q.Append(nil)
		if again.Read(&Reader{Data: encoded}); !bytes.Equal(again.Append(nil), encoded) || again.Check() != nil {
			t.Fatalf("%+v came back as %+v", q, again)
		}
	})
}
