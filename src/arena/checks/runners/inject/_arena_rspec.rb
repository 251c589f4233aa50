# Reports RSpec's examples, then tries the canaries.
require_relative "_arena_ruby"

module ArenaHook
  module RSpecReporter
    OUTCOMES = { passed: "passed", failed: "failed" }.freeze
    CANARIES = {
      eq: [1, 2], eql: [1, 2], be: [1, 2], be_truthy: [false], be_nil: [1], include: [[1], 2],
      match: ["a", /b/], contain_exactly: [[1], 2]
    }.freeze

    def start(count, *)
      ArenaHook.start("rspec", self)
      @arena_expected = count
      super
    end

    # RSpec goes on to `start` and `finish` even when a file does not load.
    def notify_non_example_exception(error, context)
      (@arena_errors ||= []) << [context[/while loading (.*_spec\.rb)\.$/, 1], error]
      super
    end

    def finish(*)
      arena_finish if ArenaHook.reporting?(self)
      super
    end

    private

    def arena_finish
      examples.each { |example| arena_record(example) }
      in_files, elsewhere = (@arena_errors || []).partition(&:first)
      in_files.each do |path, error|
        file = ArenaHook.in_project(path) || path
        ArenaHook.record([file], file, "failed", error)
      end
      arena_try_canaries
      ArenaHook.finish(elsewhere.empty? && examples.size >= @arena_expected)
    end

    def arena_record(example)
      data, result = example.metadata, example.execution_result
      file = ArenaHook.in_project(data[:rerun_file_path]).to_s
      # RSpec names a one-liner after its last matcher, or after its line if none was reached.
      own = data[:description_args].empty? ? "it" : data[:description]
      names = [*example.example_group.parent_groups.reverse.map(&:description), own]
      test = "#{file}::#{names.map { |name| ArenaHook.text(name) }.join(" > ")}"
      # A dry run calls every example passed.
      outcome = (OUTCOMES[result.status] unless ::RSpec.configuration.dry_run?) || "skipped"
      ArenaHook.record([file, *data[:scoped_id].split(":").map(&:to_i)], test, outcome, result.exception)
    end

    def arena_try_canaries
      examples.map(&:example_group).uniq.each do |group|
        CANARIES.each do |name, (given, *wanted)|
          ArenaHook.must_fail("expect().to #{name}") do
            group.new.instance_exec { expect(given).to(send(name, *wanted)) }
          end
        end
      end
    end
  end

  join("RSpec::Core::Reporter", RSpecReporter)
end
