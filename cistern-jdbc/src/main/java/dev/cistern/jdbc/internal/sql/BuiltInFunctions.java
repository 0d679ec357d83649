package dev.cistern.jdbc.internal.sql;

import java.util.Optional;
import java.util.Set;

/**
 * What is known of functions by their names. A built-in one that is missing here costs one look at
 * the catalogue, or a needless reset where there is no catalogue.
 */
final class BuiltInFunctions {
  /** Keywords and types that may stand before a parenthesis. */
  private static final Set<String> SYNTAX =
      Lexer.words(
          """
          against all and any array as asymmetric at between by call case character columns cube
          distinct distinctrow div else end escape except exists filter first for group grouping
          having ilike in index intersect interval is key last like limit match materialized member
          minus mod next not of offset on operator or over overlaps partition recursive regexp
          returning rlike rollup row rows sets similar some symmetric table then to top union unique
          use using variadic varying when where window within xor zone bernoulli system repeatable
          conflict elseif enum fn oj option output references return set until while with
          bigint mediumint smallint tinyint double text
          binary bit char datetime dec decimal float int integer nchar number numeric nvarchar
          time timestamp timestamptz varbinary varchar varchar2
          """);

  private static final Set<String> COMMON =
      Lexer.words(
          """
          abs acos any_value array_agg ascii asin atan atan2 avg bit_and bit_length bit_or bit_xor
          bool_and bool_or cardinality cast ceil ceiling char_length character_length chr coalesce
          concat concat_ws convert corr cos cosh cot count covar_pop covar_samp cume_dist curdate
          current_catalog current_date current_schema current_time current_timestamp current_user
          currval curtime database date date_trunc dateadd datediff day dayname dayofmonth dayofweek
          dayofyear decode degrees dense_rank every exp extract first_value floor format greatest
          group_concat hex hour ifnull insert instr isnull json_array json_array_length
          json_arrayagg json_exists json_extract json_insert json_object json_objectagg json_query
          json_quote json_remove json_replace json_set json_table json_type json_valid json_value
          lag last_day last_value lastval lcase lead least left length listagg ln localtime
          localtimestamp locate log log10 log2 lower lpad ltrim max md5 median min minute mode month
          monthname nextval now nth_value ntile nullif nvl nvl2 octet_length overlay percent_rank
          percentile_cont percentile_disc pi position pow power quarter radians rand random rank
          regexp_instr regexp_like regexp_replace regexp_substr repeat replace reverse right round
          row_number rpad rtrim schema second session_user sign sin sinh soundex space sqrt stddev
          stddev_pop stddev_samp string_agg substr substring sum sysdate tan tanh timestampadd
          timestampdiff to_char to_date to_number to_timestamp translate trim trunc truncate ucase
          unhex unnest upper user uuid var_pop var_samp variance version week width_bucket year
          """);

  private static final Set<String> POSTGRESQL =
      Lexer.words(
          """
          age array_append array_cat array_dims array_fill array_length array_lower array_ndims
          array_position array_positions array_prepend array_remove array_replace array_to_json
          array_to_string array_upper btrim cbrt clock_timestamp col_description convert_from
          convert_to current_database current_query current_schemas current_setting date_bin
          date_part daterange encode enum_range format_type gcd gen_random_uuid generate_series
          generate_subscripts get_bit get_byte has_column_privilege has_database_privilege
          has_function_privilege has_schema_privilege has_sequence_privilege has_table_privilege
          hashtext hashtextextended host inet_client_addr inet_client_port inet_server_addr
          inet_server_port initcap int4range int8range isempty isfinite json_agg json_array_elements
          json_array_elements_text json_build_array json_build_object json_each json_each_text
          json_extract_path json_extract_path_text json_object_agg json_object_keys
          json_populate_record json_populate_recordset json_strip_nulls json_to_record
          json_to_recordset json_typeof jsonb_agg jsonb_array_elements jsonb_array_elements_text
          jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each jsonb_each_text
          jsonb_exists jsonb_extract_path jsonb_extract_path_text jsonb_insert jsonb_object
          jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_match jsonb_path_query
          jsonb_path_query_array jsonb_path_query_first jsonb_populate_record
          jsonb_populate_recordset jsonb_pretty jsonb_set jsonb_strip_nulls jsonb_to_record
          jsonb_to_recordset jsonb_typeof justify_interval lcm lo_get make_date make_interval
          make_time make_timestamp make_timestamptz num_nonnulls num_nulls numrange obj_description
          phraseto_tsquery plainto_tsquery point quote_ident quote_literal quote_nullable
          regexp_count regexp_match regexp_matches regexp_split_to_array regexp_split_to_table
          row_to_json set_config setweight sha224 sha256 sha384 sha512 split_part starts_with
          statement_timestamp string_to_array string_to_table strpos timeofday timezone to_hex
          to_json to_jsonb to_regclass to_regproc to_regtype to_tsquery to_tsvector
          transaction_timestamp trim_array ts_headline ts_rank ts_rank_cd tsrange tstzrange
          txid_current txid_current_if_assigned uuid_generate_v4 uuidv4 uuidv7
          websearch_to_tsquery xmlagg xmlattributes xmlconcat xmlelement xmlexists xmlforest
          xmlparse xmlserialize xmltable xpath
          """);

  private static final Set<String> MYSQL =
      Lexer.words(
          """
          adddate addtime benchmark bin bin_to_uuid bit_count charset collation connection_id conv
          convert_tz crc32 current_role date_add date_format date_sub elt field find_in_set
          found_rows from_base64 from_days from_unixtime get_lock if inet_aton inet_ntoa
          is_free_lock is_used_lock json_array_append json_contains json_contains_path json_keys
          json_length json_merge_patch json_merge_preserve json_overlaps json_search json_unquote
          last_insert_id makedate maketime microsecond mid ord quote release_all_locks release_lock
          row_count sec_to_time sha sha1 sha2 sleep std str_to_date strcmp subdate substring_index
          subtime system_user time_format time_to_sec timediff to_base64 to_days to_seconds
          unix_timestamp utc_date utc_time utc_timestamp uuid_short uuid_to_bin weekday weekofyear
          yearweek
          """);

  private static final Set<String> H2 =
      Lexer.words(
          """
          array_cat array_contains array_get array_slice autocommit bitand bitor bitxor casewhen
          database_path formatdatetime h2version hash hextoraw identity iso_day_of_week iso_week
          lock_mode lock_timeout parsedatetime random_uuid rawtohex readonly rownum scope_identity
          secure_rand session_id stringtoutf8 system_range transaction_id utf8tostring
          """);

  private static final Set<String> SQLITE =
      Lexer.words(
          """
          changes glob iif json json_each json_group_array json_group_object json_patch json_tree
          julianday last_insert_rowid printf quote randomblob sqlite_version strftime total
          total_changes typeof unicode unixepoch zeroblob
          """);

  /** Of SQL Server, Oracle, DB2, Firebird and DuckDB. */
  private static final Set<String> OTHERS =
      Lexer.words(
          """
          add_months charindex checksum count_big datalength datefromparts datename datepart db_name
          empty_blob empty_clob eomonth gen_id getdate getutcdate hashbytes identity_val_local
          isnumeric len list months_between newid next_day nlssort object_id openjson patindex pivot
          quotename replicate schema_name serverproperty stuff sys_context sys_guid sysdatetime
          sysdatetimeoffset sysutcdatetime to_clob try_cast try_convert unpivot apply read_csv
          read_parquet range
          """);

  private static final Set<String> WRITING =
      Lexer.words(
          """
          setval pg_notify pg_logical_emit_message lo_create lo_creat lo_from_bytea lo_import lo_put
          lo_unlink lo_truncate lowrite
          """);

  private BuiltInFunctions() {}

  static boolean isBuiltIn(SqlSyntax syntax, String name) {
    return SYNTAX.contains(name)
        || COMMON.contains(name)
        || sessionChange(syntax, name).isPresent()
        || switch (syntax) {
          case POSTGRESQL -> name.startsWith("pg_") || POSTGRESQL.contains(name);
          case MYSQL -> MYSQL.contains(name);
          case H2 -> H2.contains(name);
          case SQLITE -> name.startsWith("pragma_") || SQLITE.contains(name);
          case GENERIC ->
              OTHERS.contains(name)
                  || POSTGRESQL.contains(name)
                  || MYSQL.contains(name)
                  || H2.contains(name)
                  || SQLITE.contains(name);
        };
  }

  /** Returns whether this is a built-in function that changes data. */
  static boolean writes(String name) {
    return WRITING.contains(name);
  }

  /**
   * Returns what a call does to the session, wherever it stands. {@link ExpressionScanner} has
   * set_config.
   */
  static Optional<SessionChange> sessionChange(SqlSyntax syntax, String name) {
    return switch (syntax) {
      case POSTGRESQL -> onPostgres(name);
      case MYSQL -> onMySql(name);
      case SQLITE ->
          Optional.of(SessionChange.PERMANENT).filter(c -> name.equals("load_extension"));
      case H2, GENERIC -> Optional.empty();
    };
  }

  private static Optional<SessionChange> onPostgres(String name) {
    return switch (name) {
      case "pg_advisory_lock",
          "pg_advisory_lock_shared",
          "pg_try_advisory_lock",
          "pg_try_advisory_lock_shared" ->
          Optional.of(SessionChange.SESSION_LOCK);
      case "pg_advisory_unlock", "pg_advisory_unlock_shared", "pg_advisory_unlock_all" ->
          Optional.of(SessionChange.LOCK_RELEASE);
      case "set_limit" -> Optional.of(SessionChange.SETTING);
      // These run SQL that is given as text.
      case "query_to_xml",
          "query_to_xmlschema",
          "query_to_xml_and_xmlschema",
          "cursor_to_xml",
          "ts_stat",
          "ts_rewrite" ->
          Optional.of(SessionChange.OPAQUE);
      case "setseed",
          "dblink_connect",
          "dblink_connect_u",
          "pg_replication_origin_session_setup",
          "pg_backup_start",
          "pg_start_backup" ->
          Optional.of(SessionChange.PERMANENT);
      default -> Optional.empty();
    };
  }

  private static Optional<SessionChange> onMySql(String name) {
    return switch (name) {
      case "get_lock" -> Optional.of(SessionChange.SESSION_LOCK);
      case "release_lock", "release_all_locks" -> Optional.of(SessionChange.LOCK_RELEASE);
      default -> Optional.empty();
    };
  }
}
