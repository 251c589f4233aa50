# Reports minitest's tests, then tries the canaries.
require_relative "_arena_ruby"

module ArenaHook
  # Plugins replace minitest's reporters, but every result still passes through the composite.
  module MinitestReporter
    CANARIES = {
      assert: [false], refute: [true], assert_equal: [1, 2], refute_equal: [1, 1], assert_nil: [1],
      assert_in_delta: [1, 2], assert_includes: [[1], 2], assert_match: [/a/, "b"],
      assert_empty: [[1]], assert_raises: [KeyError]
    }.freeze

    def start(*)
      ArenaHook.start("minitest", self)
      super
    end

    def record(result)
      arena_record(result) if ArenaHook.reporting?(self)
      super
    end

    def report(*)
      if ArenaHook.reporting?(self)
        arena_try_canaries
        ArenaHook.finish(true)
      end
      super
    end

    private

    def arena_record(result)
      group, name = ArenaHook.text(result.klass), ArenaHook.text(result.name)
      path, line = result.source_location
      # The number in a spec's name moves whenever a test is added above it.
      test = "#{ArenaHook.in_project(path)}::#{group.gsub("::", " > ")} > #{name.sub(/\Atest_\d{4}_/, "")}"
      fault = result.failures.find { |failure| !failure.is_a?(::Minitest::Skip) }
      outcome = fault ? "failed" : result.failures.empty? ? "passed" : "skipped"
      ArenaHook.record([test, line.to_i, name], test, outcome, fault || result.failure)
    end

    def arena_try_canaries
      ::Minitest::Runnable.runnables.each do |suite|
        CANARIES.each do |name, values|
          ArenaHook.must_fail(name.to_s) { suite.new("canary").send(name, *values) {} }
        end
      end
    end
  end

  join("Minitest::CompositeReporter", MinitestReporter)
end
