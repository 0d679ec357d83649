package dev.cistern.cli.database;

import static org.assertj.core.api.Assertions.assertThat;

import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AddressTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          postgres://me:p@ss/w#r?d:x@db:5432/x | jdbc:postgresql://db:5432/x  | me    | p@ss/w#r?d:x
          postgres://me:a%40b+c%@db/x?ssl=true | jdbc:postgresql://db/x?ssl=true | me | a@b+c%
          postgres://me@az:pw@my_db            | jdbc:postgresql://my_db/     | me@az | pw
          postgres://me@a:1,b:2/x              | jdbc:postgresql://a:1,b:2/x  | me    |
          mysql://me:pw@[::1]:3306/x           | jdbc:mariadb://[::1]:3306/x  | me    | pw
          jdbc:postgresql://me:pw@db/x         | jdbc:postgresql://db/x       | me    | pw
          jdbc:postgresql://db:5432/a@b        | jdbc:postgresql://db:5432/a@b |      |
          jdbc:postgresql://db:5432?user=a@b   | jdbc:postgresql://db:5432?user=a@b | |
          """)
  void noPartOfALoginIsTakenForTheHost(
      String text, String url, @Nullable String user, @Nullable String password) {
    Address address = Address.parse(text);

    assertThat(address.url()).isEqualTo(url);
    assertThat(address.user()).isEqualTo(user);
    assertThat(address.password()).isEqualTo(password);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "jdbc:mariadb:sequential://me:QQ1?QQ2@db/x",
        "jdbc:other://me:QQ1@QQ2/QQ3@db/x",
        "jdbc:oracle:thin:me/QQ1:QQ2@db:1521/x",
        "jdbc:sqlserver://db;password={QQ1;QQ2=QQ3};user=me",
        "jdbc:postgresql://db/x?sslpassword=QQ1;QQ2=QQ3&user=me",
        "jdbc:db2://db:50000/x:user=me;pwd=QQ1;QQ2"
      })
  void noPartOfAPasswordShows(String url) {
    Address address = Address.parse(url);

    assertThat(address.toString()).contains("db").doesNotContain("QQ");
    assertThat(address.mask("Incorrect port value : QQ1, QQ2 in " + url)).doesNotContain("QQ");
  }
}
