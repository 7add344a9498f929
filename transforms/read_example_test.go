package transforms_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // the only runner that opens no port

	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
)

func init() {
	register.Function1x0(printBatch)
	register.Function1x0(printPerson)
}

func printBatch(batch transforms.Batch) { fmt.Println(batch.Column(0), batch.Column(1)) }

func printPerson(p person) { fmt.Println(p.Name, "lives in", p.Home.City) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleRead() {
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(folder)) }()
	table, err := createPeople(folder)
	check(err)

	p, s := beam.NewPipelineWithRoot()
	batches, err := transforms.Read(s, table, splits.Options{Filter: "age < 40", Columns: []string{"name", "age"}})
	check(err)
	beam.ParDo0(s, printBatch, batches)
	_, err = direct.Execute(context.Background(), p)
	check(err)
	// Output: ["Alice" "Bob"] [20 30]
}

func ExampleReadAs() {
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(folder)) }()
	table, err := createPeople(folder)
	check(err)

	p, s := beam.NewPipelineWithRoot()
	people, err := transforms.ReadAs[person](s, table, splits.Options{Filter: "age IS NULL"})
	check(err)
	beam.ParDo0(s, printPerson, people)
	_, err = direct.Execute(context.Background(), p)
	check(err)
	// Output: Carla lives in Pune
}
