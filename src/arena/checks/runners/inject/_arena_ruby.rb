# Starts in every Ruby process of a check, and serves the runners' reporters.
# It requires nothing: a gem loaded here could clash with the version that Bundler wants.
module ArenaHook
  # Set while a runner reports, so that the runners which its tests start stay silent.
  BUSY = "ARENA_REPORTING".freeze
  ROOT = "#{ENV["ARENA_CHECKOUT"]}/".b
  REPORT = File.expand_path("../reports/#{Process.pid}-#{Random.new_seed}.jsonl", __dir__)
  START = Dir.pwd
  NAME_OF = Module.instance_method(:name)
  # Tests may stub File, or replace it with a fake file system.
  APPEND = IO.method(:binwrite)
  @waiting = {}

  class << self
    # Prepends `reporter` to the class called `name`, once that is defined.
    def join(name, reporter)
      @waiting[name] = reporter
    end

    def install
      return if ENV[BUSY]

      TracePoint.new(:end) do |point|
        reporter = @waiting.delete(NAME_OF.bind(point.self).call)
        point.self.prepend(reporter) if reporter
      end.enable
    end

    # Makes `owner` the one object that reports, unless another already does.
    def start(runner, owner)
      return if ENV[BUSY]

      ENV[BUSY] = "1"
      @owner, @tests = owner, []
      emit(begin: runner)
    end

    def reporting?(owner)
      owner.equal?(@owner)
    end

    # Keeps a result. Tests run in random order, so `order` decides how namesakes are numbered.
    def record(order, test, outcome, error)
      details = error ? { message: text(error.message)[0, 300], **place(error.backtrace) } : {}
      @tests << [order, { test: test, outcome: outcome, **details }]
    end

    def finish(is_whole)
      @tests.sort_by(&:first).each { |_, test| emit(test) }
      emit(end: true) if is_whole
      @owner = nil
      ENV.delete(BUSY)
    end

    # Runs a canary: an assertion that must raise.
    def must_fail(name)
      yield
      emit(disarmed: name)
    rescue Exception
      nil
    end

    # Gives the path from the project's top, unless it lies outside or belongs to a gem.
    def in_project(path)
      whole = File.expand_path(path.to_s, START).b
      text(whole[ROOT.size..-1]) if whole.start_with?(ROOT) && whole !~ %r{/ruby/[\d.]+/gems/}
    end

    def text(value)
      value.to_s.dup.force_encoding("UTF-8").scrub
    end

    private

    def place(backtrace)
      Array(backtrace).each do |frame|
        path, line = text(frame).match(/\A([^<].*?):(\d+)/)&.captures
        file = path && in_project(path)
        return { file: file, line: line.to_i } if file
      end
      {}
    end

    def emit(record)
      fields = record.map { |key, value| "\"#{key}\":#{value.is_a?(String) ? quote(value) : value}" }
      APPEND.call(REPORT, "{#{fields.join(",")}}\n", mode: "ab")
    rescue SystemCallError
      nil # A test may have dropped its right to write. Its results will then count as missing.
    end

    def quote(value)
      "\"#{text(value).gsub(/["\\\x00-\x1f]/) { |char| format("\\u%04x", char.ord) }}\""
    end
  end
end
